// The output on a job's page: keeps its view filled, searches it, and checks that a download can be whole.

import { SILENT } from "./live.js";
import { OutputView } from "./output-view.js";
import "./walking.js";

const POLL_MS = 1000;
const PATIENCE_MS = 15000;
const PAGE_OF_MATCHES = 100;

async function ask(address, query) {
  let answer;
  try {
    answer = await fetch(`${address}&${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (answer.ok) return await answer.json();
    answer = await answer.json();
  } catch {
    throw new Error(SILENT);
  }
  throw new Error(answer.detail);
}

function inBytes(count) {
  const power = Math.min(3, Math.floor(Math.log2(count || 1) / 10));
  return `${Number((count / 1024 ** power).toFixed(power === 3 ? 2 : 1))} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

class JobOutput extends HTMLElement {
  #view;
  #timer;
  #work = Promise.resolve();
  #waiting = 0;
  #search = null;
  #refusal = ""; // Why what the reader last asked for could not be done.
  #trouble = ""; // Why the view is not being kept filled.

  connectedCallback() {
    this.#timer = setInterval(() => document.hidden || this.#fill(true), POLL_MS);
    if (this.#view) return;
    this.#view = new OutputView(this.#part("pre"), (query) => ask(this.dataset.excerpts, query));
    this.#part("pre").addEventListener("scroll", () => this.#fill(false));
    this.#part(".to-start").addEventListener("click", () => this.#obey(() => this.#view.showStart()));
    this.#part(".to-end").addEventListener("click", () => this.#obey(() => this.#view.showEnd()));
    this.#part("[download]").addEventListener("click", (event) => this.#download(event));
    this.#part("input").addEventListener("input", ({ target }) => target.value || this.#find(""));
    this.#part(".matches button").addEventListener("click", () => this.#find(this.#search.text, this.#search));
    this.#part("form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#find(this.#part("input").value);
    });
    this.#fill(true);
  }

  disconnectedCallback() {
    clearInterval(this.#timer);
    this.#search = null;
  }

  #part(selector) {
    return this.querySelector(selector);
  }

  /** Changes to the view come one at a time, as each goes on from where the last left off. A failure changes nothing. */
  #inTurn(change, settle) {
    this.#waiting += 1;
    this.#work = this.#work.then(change).then(() => "", (error) => error.message).then((problem) => {
      this.#waiting -= 1;
      settle(problem);
      this.#describe();
    });
  }

  #fill(mayHaveGrown) {
    if (this.#waiting || (this.#trouble && !mayHaveGrown)) return;
    this.#inTurn(() => this.#view.fill(mayHaveGrown), (problem) => (this.#trouble = problem));
  }

  #obey(change, failure = "") {
    this.#inTurn(change, (problem) => (this.#refusal = problem && `${failure} ${problem}`.trim()));
  }

  #describe() {
    const { start, end, size, note, hasUnseenEnd } = this.#view;
    const place = hasUnseenEnd ? `This is from ${inBytes(start)} to ${inBytes(end)}` : `This is the last ${inBytes(end - start)}`;
    const problem = this.#refusal || (this.#trouble && `${this.#trouble} What is shown may not be all.`);
    if (this.#part(".problem").textContent !== problem) this.#part(".problem").textContent = problem;
    this.#part(".place").textContent = start || hasUnseenEnd ? `${place} of ${inBytes(size)}. Scroll for more.` : note;
  }

  /** A browser gives no reason for a download that is refused, so the host is asked first. */
  #download(event) {
    if (!event.isTrusted) return;
    event.preventDefault();
    this.#obey(() => ask(this.dataset.excerpts, { after: 0 }).then(() => event.target.click()), "Nothing was downloaded.");
  }

  /** Lists one page of matches. The server searches a short stretch at a time, so that a search can be given up. */
  async #find(text, { next, count } = { next: 0, count: 0 }) {
    const [list, status, more] = ["ol", "small", "button"].map((name) => this.#part(`.matches ${name}`));
    const search = (this.#search = { text, next, count });
    [this.#part(".matches").hidden, more.hidden, status.textContent] = [!text, true, "Searching…"];
    list.replaceChildren();
    try {
      while (text && search.next !== null && list.children.length < PAGE_OF_MATCHES) {
        const found = await ask(this.dataset.search, { text, after: search.next });
        if (this.#search !== search) return;
        list.append(...found.matches.map((match) => this.#rowOf(match)));
        if (found.matches.length && search.count === count) list.querySelector("a").click();
        [search.next, search.count] = [found.next, search.count + found.matches.length];
        const matches = `${search.count.toLocaleString("en")} ${search.count === 1 ? "match" : "matches"}`;
        status.textContent = `${matches} in ${found.next === null ? "all" : `the first ${inBytes(found.next)} of`} ${inBytes(found.size)}.`;
      }
      more.hidden = search.next === null;
    } catch (error) {
      if (this.#search === search) status.textContent = `The search did not reach the end. ${error.message}`;
    }
  }

  #rowOf(match) {
    const [row, link, mark] = ["li", "a", "mark"].map((name) => document.createElement(name));
    mark.append(match.text);
    Object.assign(link, { href: `#${match.start}`, tabIndex: -1 }).append(match.before, mark, match.after);
    link.addEventListener("click", (event) => {
      event.preventDefault();
      this.#part(".matches [aria-current]")?.removeAttribute("aria-current");
      link.setAttribute("aria-current", "true");
      this.#obey(() => this.#view.showMatch(match));
    });
    row.append(link);
    return row;
  }
}

customElements.define("job-output", JobOutput);
