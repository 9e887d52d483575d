// Puts a timeline's clock times into the browser's time zone, as live.js does for the page's other times.

import { inLocalZone } from "./live.js";
import "./walking.js";

const days = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

function localise(axis) {
  let day = days.format(new Date());
  for (const tick of axis.querySelectorAll("[data-at]")) {
    const at = new Date(Number(tick.dataset.at));
    const local = inLocalZone(at);
    const clock = local.clock.slice(0, Number(tick.dataset.digits));
    tick.textContent = days.format(at) === day ? clock : `${days.format(at)} ${clock.slice(0, 8)}`;
    day = days.format(at);
    axis.querySelector(".tl-zone").textContent = local.zone;
  }
}

document.addEventListener("refreshed", ({ target }) => target.querySelectorAll(".tl-axis").forEach(localise));
document.querySelectorAll(".tl-axis").forEach(localise); // This script may load after the first refresh.
