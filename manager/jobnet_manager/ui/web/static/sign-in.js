// A browser keeps the cookie back when another site links here. Asking again from this page brings it along.
if (location.pathname !== "/sign-in" && (await fetch("/openapi.json")).ok) {
  location.replace(document.querySelector("[name=then]").value);
}
