// A drawing is one stop for the Tab key, however many links it has. Arrow keys go from link to link inside it.

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The [x, y] that an arrow key points to. Keys with Alt, Ctrl or Meta are the browser's. */
export const directionOf = (event) => (isPlain(event) ? DIRECTIONS[event.key] : undefined);
export const isPlain = (event) => !(event.altKey || event.ctrlKey || event.metaKey);

/**
 * The link that a key leads to, if any. Along `axis` (0 across, 1 down) the links come in their order, so every one
 * can be reached. The other way, the nearest comes next, and first of all the nearest of those that are `preferred`.
 */
export function linkFor(event, links, axis, preferred = []) {
  const direction = directionOf(event);
  const at = links.indexOf(event.target);
  if (isPlain(event) && event.key === "End") return links.at(-1);
  if ((isPlain(event) && event.key === "Home") || (direction && at < 0)) return links[0];
  if (!direction) return undefined;
  if (direction[axis]) return links[at + direction[axis]] ?? event.target;
  return nearest(event.target, preferred, direction) ?? nearest(event.target, links, direction) ?? event.target;
}

export function middleOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

function nearest(from, links, [across, down]) {
  const [fromX, fromY] = middleOf(from);
  const { width, height } = from.getBoundingClientRect();
  let best;
  let least = Infinity;
  for (const link of links) {
    const [x, y] = middleOf(link);
    const ahead = (x - fromX) * across + (y - fromY) * down;
    const distance = ahead + Math.abs((x - fromX) * down + (y - fromY) * across) / 2;
    if (ahead > (across ? width : height) / 2 && distance < least) [best, least] = [link, distance];
  }
  return best;
}

document.addEventListener("keydown", (event) => {
  const drawing = event.target.closest("[data-walk]");
  const link = drawing && linkFor(event, [...drawing.querySelectorAll("a")], Number(drawing.dataset.walk === "down"));
  if (!link) return;
  event.preventDefault();
  link.focus();
});
