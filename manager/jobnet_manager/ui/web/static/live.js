// Keeps each [data-live] element up to date with what its address gives. The server says when to ask again.

const RETRY_MS = 2000;
const PATIENCE_MS = 30000;
// The page asks at least this often, and speaks up when an answer takes this long. So it tells of a silent server
// within twice this, yet still takes a slow answer.
const WATCH_MS = 4000;
export const SILENT = "The web server does not answer.";
const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
const failure = main.querySelector(":scope > .failure");
const zoneNames = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });
const regions = new WeakMap();
let freshAt = new Date();

/** Refreshes everything now, and past the server's shared copies. */
export function afterChange() {
  for (const element of document.querySelectorAll("[data-live]")) regions.delete(element);
  refresh(main, "after-change");
}

function refreshWhatIsDue() {
  if (document.hidden || (failure && !failure.hasAttribute("data-may-pass"))) return;
  for (const element of document.querySelectorAll("[data-live]")) {
    const region = regions.get(element);
    if (region?.address !== element.dataset.live || region.due <= performance.now()) refresh(element, "due");
  }
}

async function refresh(element, why) {
  const region = { ...regions.get(element), address: element.dataset.live, due: Infinity };
  regions.set(element, region);
  const isMain = element === main;
  const overdue = isMain && trouble.hidden && setTimeout(() => regions.get(main) === region && report(SILENT), WATCH_MS);
  const { html, waitMs, problem } = await ask(region.address || location.href, why);
  clearTimeout(overdue);
  if (regions.get(element) !== region) return; // A later question has overtaken this one.
  region.due = performance.now() + Math.min(waitMs ?? RETRY_MS, isMain ? WATCH_MS : Infinity);
  if (failure) {
    if (!problem) location.reload();
    return;
  }
  if (isMain) report(problem);
  if (html !== undefined && html !== region.html) show(element, (region.html = html));
}

async function ask(address, why) {
  try {
    const get = () => fetch(address, { headers: { "Jobnet-Refresh": why }, signal: AbortSignal.timeout(PATIENCE_MS) });
    let answer = await get();
    if (answer.status === 401) answer = await get(); // A sign-in in another tab may just have replaced the cookie.
    // Another tab may have signed out, or signed in as someone else.
    const proof = answer.headers.get("Jobnet-Proof");
    if (answer.status === 401 || (proof && proof !== document.body.dataset.proof)) return await reload();
    if (answer.ok) return { html: await answer.text(), waitMs: Number(answer.headers.get("Jobnet-Wait-Ms")) };
    return { problem: (await answer.json()).detail };
  } catch {
    return { problem: SILENT };
  }
}

/** It never settles, so nothing more is asked or shown meanwhile. */
const reload = () => new Promise(() => location.reload());

function report(problem) {
  if (failure) return;
  if (!problem) freshAt = new Date();
  const alert = trouble.querySelector("[role=alert]");
  const text = problem ? `${problem} This page is out of date, and catches up by itself when it can.` : "";
  trouble.hidden = !problem;
  if (alert.textContent !== text) alert.textContent = text;
  showAge();
}

// The age stands outside the alert, which a screen reader would otherwise repeat every second.
function showAge() {
  if (trouble.hidden) return;
  const seconds = Math.round((Date.now() - freshAt) / 1000);
  const age = seconds < 120 ? `${seconds} s` : seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
  trouble.querySelector("b").textContent = `What it shows is ${age} old.`;
}

function show(element, html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  localiseTimes(fresh.content);
  patchChildren(element, fresh.content);
  element.dispatchEvent(new Event("refreshed", { bubbles: true }));
}

// Patching, unlike replacing, keeps focus, selection, scroll positions and half-typed filters.
function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes].filter((node) => !isBlank(node));
  const keys = new Set(wanted.map(keyOf));
  for (const node of [...old.childNodes]) if (isBlank(node) || !keys.has(keyOf(node))) node.remove();
  const present = Map.groupBy(old.childNodes, keyOf);
  wanted.forEach((node, position) => {
    const match = present.get(keyOf(node))?.shift();
    const place = old.childNodes[position] ?? null;
    if (match) patch(match, node);
    if (match !== place) old.insertBefore(match ?? node, place);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function patch(old, fresh) {
  if (old instanceof CharacterData) {
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
    return;
  }
  if (old.hasAttribute("data-own") && old.dataset.own === fresh.dataset.own) return; // A script looks after it.
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old instanceof HTMLTemplateElement) old.content.replaceChildren(fresh.content);
  else if (!old.hasAttribute("data-live")) patchChildren(old, fresh);
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
const isBlank = (node) => node instanceof Text && node.data.includes("\n") && !node.data.trim();

/** The date and the time of day in the browser's zone, as in ISO 8601, and the zone's short name. */
export function inLocalZone(at) {
  const [day, clock] = new Date(at - at.getTimezoneOffset() * 60000).toISOString().split(/[TZ]/);
  return { day, clock, zone: zoneNames.formatToParts(at).find(({ type }) => type === "timeZoneName").value };
}

// A table would repeat the zone on every row, so the foot of the page names it once.
function localiseTimes(root) {
  const today = new Date().toDateString();
  for (const time of root.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const { day, clock, zone } = inLocalZone(at);
    const text = at.toDateString() === today ? clock.slice(0, 8) : `${day} ${clock.slice(0, 5)}`;
    time.title = at.toString();
    time.textContent = time.closest(".rows") ? text : `${text} ${zone}`;
  }
}

localiseTimes(document);
document.querySelector("#zone").textContent = `Times are in ${zoneNames.resolvedOptions().timeZone}, your browser's zone.`;
regions.set(main, { address: "", due: performance.now() + 1000 });
refreshWhatIsDue();
setInterval(refreshWhatIsDue, 200);
setInterval(showAge, 1000);
