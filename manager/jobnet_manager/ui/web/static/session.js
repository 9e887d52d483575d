// Changes, which go with the session's proof, and signing out.

const PATIENCE_MS = 8000;

/** Gives the answer's fields and `isDone`. If it is not done, `detail` says why. */
export async function post(address, body) {
  const headers = { "Content-Type": "application/json", "Jobnet-Proof": document.body.dataset.proof };
  const giveUp = new AbortController();
  setTimeout(() => giveUp.abort(), PATIENCE_MS);
  try {
    const answer = await fetch(address, { method: "POST", headers, body: JSON.stringify(body), signal: giveUp.signal });
    if (answer.status === 401) return { isDone: false, isSignedOut: true, detail: "You are signed out, so nothing was changed." };
    return { isDone: answer.ok, ...(await answer.json()) };
  } catch {
    return { isDone: false, detail: "The web server did not answer, so this may or may not have happened." };
  }
}

document.querySelector("#sign-out")?.addEventListener("click", async () => {
  const { isDone, isSignedOut, detail } = await post("/sign-out", {});
  if (isDone || isSignedOut) location.assign("/sign-in");
  else document.querySelector("#toast").textContent = `You are still signed in. ${detail}`;
});
