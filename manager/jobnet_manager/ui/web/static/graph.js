// Zooms and moves the graph, and lights a unit's links. Both are kept as style rules, which a refresh leaves alone.

import { directionOf, isPlain, linkFor, middleOf } from "./walking.js";

const LARGEST = 1.75; // Of a box's natural size.
const READABLE = 0.8;
const ZOOM_STEP = 1.5;
const PAN_STEP = 80;
const MARGIN = 20;
const LEAST_DRAG = 5;

const [viewRules, lightRules] = [new CSSStyleSheet(), new CSSStyleSheet()];
document.adoptedStyleSheets.push(viewRules, lightRules);
const pointers = new Map();
let view = { zoom: 1, x: 0, y: 0 }; // Against the fitted picture: how many times as large, and how far off centre.
let lit = null;
let press = null;

const frame = () => document.querySelector(".graph .window");
const picture = () => frame().firstElementChild;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** How large the boxes are on screen, as a share of their natural size. */
function scale() {
  const [shown, natural] = [picture().getBoundingClientRect(), picture().viewBox.baseVal];
  return Math.min(shown.width / natural.width, shown.height / natural.height);
}

/** The picture cannot be moved further than shows its edge. */
function show(zoom, x, y) {
  const [natural, size] = [picture().viewBox.baseVal, (scale() * zoom) / view.zoom];
  const spareX = Math.max(0, (natural.width * size - frame().clientWidth) / 2 + MARGIN);
  const spareY = Math.max(0, (natural.height * size - frame().clientHeight) / 2 + MARGIN);
  view = { zoom, x: clamp(x, -spareX, spareX), y: clamp(y, -spareY, spareY) };
  viewRules.replaceSync(`.graph .window { ${zoom > 1 ? "touch-action: none; cursor: grab;" : ""}
    > svg { transform: translate(${view.x}px, ${view.y}px) scale(${zoom}); } }`);
}

const moveBy = (x, y) => show(view.zoom, view.x + x, view.y + y);

/** What is at the point stays there. */
function zoomBy(factor, [pointX, pointY] = middleOf(frame())) {
  const zoom = clamp(view.zoom * factor, 1, (view.zoom * LARGEST) / scale());
  const [[middleX, middleY], grown] = [middleOf(frame()), zoom / view.zoom];
  const [x, y] = [pointX - middleX, pointY - middleY];
  show(zoom, x - (x - view.x) * grown, y - (y - view.y) * grown);
}

function bringIntoView(box) {
  const [own, room] = [box.getBoundingClientRect(), frame().getBoundingClientRect()];
  const shift = (low, high) => Math.max(0, room[low] + MARGIN - own[low]) - Math.max(0, own[high] + MARGIN - room[high]);
  moveBy(shift("left", "right"), shift("top", "bottom"));
}

function pressKey(key, around) {
  const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, 0: 0 }[key];
  if (factor !== undefined) zoomBy(factor, middleOf(around ?? frame()));
  return factor !== undefined;
}

const linksOf = (box) => `[data-from="${box.dataset.block}"], [data-to="${box.dataset.block}"]`;

function neighboursOf(box) {
  const ends = new Set([...frame().querySelectorAll(linksOf(box))].flatMap(({ dataset }) => [dataset.from, dataset.to]));
  ends.delete(box.dataset.block);
  return [...frame().querySelectorAll(".box")].filter((other) => ends.has(other.dataset.block));
}

function light(box) {
  if (box === lit) return;
  lit = box;
  if (!box) return lightRules.replaceSync("");
  const blocks = new Set([box, ...neighboursOf(box)].map(({ dataset }) => `[data-block="${dataset.block}"]`));
  lightRules.replaceSync(`.graph .edge { opacity: 0.2; }
    .graph .edge:is(${linksOf(box)}) { opacity: 1; color: var(--blue); stroke-width: ${Math.max(2.5, 1.8 / scale())}; }
    .graph .box:not(${[...blocks]}) { --fill: var(--edge); box-shadow: none; color: var(--faint); }`);
}

function on(type, handle, options) {
  const listen = (event) => event.target.closest?.(".graph .window") && handle(event, event.target.closest(".box"));
  document.addEventListener(type, listen, options);
}

on("keydown", (event, box) => {
  const direction = directionOf(event);
  const next = linkFor(event, [...frame().querySelectorAll(".box")], 1, box ? neighboursOf(box) : []);
  if (direction && event.shiftKey) moveBy(-direction[0] * PAN_STEP, -direction[1] * PAN_STEP);
  else if (next) next.focus({ preventScroll: true });
  else if (!(isPlain(event) && pressKey(event.key, box))) return;
  event.preventDefault();
});

on("focusin", (_, box) => {
  if (!box?.matches(":focus-visible")) return;
  light(box);
  bringIntoView(box);
  box.scrollIntoView({ block: "nearest" });
});
on("focusout", () => press?.isTouch || light(null));
on("pointerover", (event, box) => event.pointerType === "touch" || pointers.size || light(box));
on("pointerout", (event) => event.pointerType === "touch" || pointers.size || light(null));

// A touchpad's pinch comes as a wheel with Ctrl. A plain wheel scrolls the page, as it does everywhere else.
function wheel(event) {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoomBy(Math.exp(-clamp(event.deltaY, -30, 30) / 100), [event.clientX, event.clientY]);
}
on("wheel", wheel, { passive: false });
on("dblclick", (event, box) => box || zoomBy(ZOOM_STEP, [event.clientX, event.clientY]));

on("pointerdown", (event) => {
  if (event.button) return;
  if (!pointers.size) press = { isTouch: event.pointerType === "touch", travelled: 0 };
  pointers.set(event.pointerId, [event.clientX, event.clientY]);
});

document.addEventListener("pointermove", (event) => {
  const [before, now] = [pointers.get(event.pointerId), [event.clientX, event.clientY]];
  if (!before) return;
  pointers.set(event.pointerId, now);
  const apart = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
  const other = [...pointers.values()].find((point) => point !== now);
  press.travelled += apart(before, now);
  if (other) zoomBy(apart(now, other) / Math.max(1, apart(before, other)), other);
  else moveBy(now[0] - before[0], now[1] - before[1]);
});
for (const type of ["pointerup", "pointercancel"]) {
  document.addEventListener(type, (event) => pointers.delete(event.pointerId));
}

// A drag opens nothing. A finger cannot point without pressing, so its first tap only lights the unit.
on("click", (event, box) => {
  const { isTouch, travelled } = (event.detail && press) || {};
  press = null;
  if (isTouch && box !== lit) {
    event.preventDefault();
    if (box && scale() < READABLE) zoomBy(READABLE / scale(), middleOf(box));
    if (box) bringIntoView(box);
    light(box);
  } else if (!isTouch && travelled > LEAST_DRAG) event.preventDefault();
});

document.addEventListener("click", ({ target }) => pressKey(target.closest(".graph [data-press]")?.dataset.press));
window.addEventListener("resize", () => frame() && moveBy(0, 0));
