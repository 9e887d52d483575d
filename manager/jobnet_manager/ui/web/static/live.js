// Keeps each [data-live] element up to date with what its address gives. The server says when to ask again.

const RETRY_MS = 2000;
const PATIENCE_MS = 30000;
const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
const isErrorPage = Boolean(main.querySelector(":scope > .failure"));
const zoneNames = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });
const regions = new WeakMap();

/** Refreshes everything now, and past the server's shared copies. */
export function afterChange() {
  for (const element of document.querySelectorAll("[data-live]")) regions.delete(element);
  refresh(main, "after-change");
}

function refreshWhatIsDue() {
  if (document.hidden) return;
  for (const element of document.querySelectorAll("[data-live]")) {
    const region = regions.get(element);
    if (region?.address !== element.dataset.live || region.due <= performance.now()) refresh(element, "due");
  }
}

async function refresh(element, why) {
  const region = { ...regions.get(element), address: element.dataset.live, due: Infinity };
  regions.set(element, region);
  const { html, waitMs, problem } = await ask(region.address || location.href, why);
  if (regions.get(element) !== region) return; // A later question has overtaken this one.
  region.due = performance.now() + (waitMs ?? RETRY_MS);
  if (isErrorPage) {
    if (!problem) location.reload();
    return;
  }
  if (element === main) report(problem);
  if (html !== undefined && html !== region.html) show(element, (region.html = html));
}

async function ask(address, why) {
  try {
    const answer = await fetch(address, { headers: { "Jobnet-Refresh": why }, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (answer.ok) return { html: await answer.text(), waitMs: Number(answer.headers.get("Jobnet-Wait-Ms")) };
    if (answer.status === 401) location.reload();
    return { problem: (await answer.json()).detail };
  } catch {
    return { problem: "The web server does not answer." };
  }
}

function report(problem) {
  const text = problem ? `This page is out of date, and catches up by itself when it can. ${problem}` : "";
  if (trouble.textContent !== text) trouble.textContent = text;
  trouble.hidden = !problem;
  main.classList.toggle("stale", Boolean(problem));
}

function show(element, html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  localiseTimes(fresh.content);
  const log = element.querySelector("[data-follow]");
  const isAtEnd = !log || log.scrollHeight - log.scrollTop - log.clientHeight < 30;
  patchChildren(element, fresh.content);
  if (isAtEnd && element !== main) element.querySelector("[data-follow]")?.scrollTo(0, 1e9);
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

function localiseTimes(root) {
  const today = new Date().toDateString();
  for (const time of root.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const [day, clock] = new Date(at - at.getTimezoneOffset() * 60000).toISOString().split(/[T.]/);
    time.title = at.toString();
    const zone = zoneNames.formatToParts(at).find(({ type }) => type === "timeZoneName").value;
    time.textContent = `${at.toDateString() === today ? clock : `${day} ${clock.slice(0, 5)}`} ${zone}`;
  }
}

localiseTimes(document);
regions.set(main, { address: "", due: performance.now() + 1000 });
refreshWhatIsDue();
setInterval(refreshWhatIsDue, 200);
