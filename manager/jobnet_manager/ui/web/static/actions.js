// Buttons that change something: each asks first, in a dialog, and then calls the API.

import { afterChange } from "./live.js";

const TOAST_MS = 7000;
const dialog = document.querySelector("dialog");
const toast = document.querySelector("#toast");
let toastTimer;

async function post(address, body) {
  const headers = { "Content-Type": "application/json", "Jobnet-Proof": document.body.dataset.proof };
  try {
    const answer = await fetch(address, { method: "POST", headers, body: JSON.stringify(body) });
    return { isDone: answer.ok, ...(await answer.json()) };
  } catch {
    return { isDone: false, detail: "The web server did not answer, so this may or may not have happened." };
  }
}

// A number that was left alone is left out, so that changing one limit does not pin the other.
function bodyOf(form) {
  const body = JSON.parse(form.dataset.body);
  for (const field of form.querySelectorAll("[name]")) {
    if (field.type === "checkbox") body[field.name] = field.checked;
    else if (field.type !== "number") body[field.name] = field.value;
    else if (field.value !== field.defaultValue) body[field.name] = field.valueAsNumber;
  }
  return body;
}

function say(message) {
  toast.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_MS);
}

document.addEventListener("click", async ({ target }) => {
  if (target.matches(".action > button")) {
    dialog.replaceChildren(target.nextElementSibling.content.cloneNode(true));
    dialog.showModal();
  } else if (target.matches("dialog .cancel")) {
    dialog.close();
  } else if (target.matches("#sign-out")) {
    const { isDone, detail } = await post("/sign-out", {});
    if (isDone) location.assign("/sign-in");
    else say(detail);
  }
});

dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const confirm = form.querySelector("footer > :last-child");
  confirm.disabled = true;
  const { isDone, message, detail } = await post(form.dataset.address, bodyOf(form));
  confirm.disabled = false;
  const isShowing = dialog.open && form.isConnected;
  if (!isDone && isShowing) return Object.assign(form.querySelector(".error"), { hidden: false, textContent: detail });
  if (isDone && form.dataset.then) return location.assign(form.dataset.then);
  if (isShowing) dialog.close();
  say(isDone ? form.dataset.done || message : detail);
  afterChange();
});
