// Buttons that change something: each asks first, in a dialog, and then calls the API.
// A dialog is a copy made when it opens, so it acts on what the page showed then, however the page has moved on.

import { afterChange } from "./live.js";
import { post } from "./session.js";

const TOAST_MS = 7000;
const TOAST_WITH_LINK_MS = 20000;
const dialog = document.querySelector("dialog");
const toast = document.querySelector("#toast");
const previews = new WeakMap();
let toastTimer;

// A number that was left alone is left out, so that changing one limit does not pin the other.
function bodyOf(form) {
  const body = JSON.parse(form.dataset.body);
  for (const field of form.querySelectorAll("[name]")) {
    if (field.type === "checkbox") body[field.name] = field.checked;
    else if (field.type !== "number") body[field.name] = field.value;
    else if (field.value !== field.defaultValue) body[field.name] = field.valueAsNumber;
  }
  for (const box of form.querySelectorAll("[data-adds]:checked")) Object.assign(body, JSON.parse(box.dataset.adds));
  return body;
}

function say(message, link) {
  toast.textContent = message;
  if (link) toast.append(" ", Object.assign(document.createElement("a"), { href: link, textContent: "Open" }));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), link ? TOAST_WITH_LINK_MS : TOAST_MS);
}

function showError(form, detail) {
  Object.assign(form.querySelector(".error"), { hidden: !detail, textContent: detail ?? "" });
}

const confirmButton = (form) => form.querySelector("footer > :last-child");

/** Says what the form would do as it is filled in now. Until that is known, it cannot be confirmed. */
async function preview(form) {
  const outcome = form.querySelector("output");
  if (!outcome) return;
  const asked = {};
  const isFilledIn = form.checkValidity();
  previews.set(form, asked);
  showError(form);
  outcome.textContent = isFilledIn ? "Counting…" : "";
  confirmButton(form).disabled = isFilledIn;
  if (!isFilledIn) return;
  const { isDone, message, detail, repeats } = await post(form.dataset.preview, bodyOf(form));
  if (previews.get(form) !== asked) return;
  asked.limits = { most_repeats: repeats };
  outcome.textContent = message ?? "";
  outcome.classList.toggle("repeats", repeats > 0);
  showError(form, detail);
  confirmButton(form).disabled = !isDone;
  if (!isDone) afterChange();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches(".action > button")) {
    dialog.replaceChildren(target.nextElementSibling.content.cloneNode(true));
    dialog.showModal();
    preview(dialog.querySelector("form"));
  } else if (target.matches("dialog .cancel")) {
    dialog.close();
  }
});

dialog.addEventListener("change", ({ target }) => preview(target.form));

dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  confirmButton(form).disabled = true;
  const body = { ...bodyOf(form), ...previews.get(form)?.limits };
  const { isDone, message, detail, link } = await post(form.dataset.address, body);
  confirmButton(form).disabled = false;
  const isShowing = dialog.open && form.isConnected;
  const { then, done } = form.dataset;
  if (isDone && then && new URL(then, location).href !== location.href.split("#")[0]) return location.assign(then);
  afterChange();
  if (!isDone && isShowing) return showError(form, detail);
  if (isShowing) dialog.close();
  say(isDone ? done || message : detail, link);
});
