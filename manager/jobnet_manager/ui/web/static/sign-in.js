// Goes on to the page if there is a session after all. A browser keeps the cookie back when another site links here,
// and another tab may sign in meanwhile.
async function goOn() {
  const answer = await fetch("/openapi.json").catch(() => null);
  if (answer?.ok) location.replace(document.querySelector("[name=then]").value);
}

if (!location.pathname.startsWith("/sign-in")) {
  addEventListener("focus", goOn);
  goOn();
}
