// A window on a job's output. It holds a few excerpts around the reader, and drops those far away, whatever the size.

const EXCERPT_BYTES = 64 * 1024;
const MOST_PARTS = 6;
const UNFINISHED_BYTES = 64; // The server holds back a character or a colour code that is not whole yet.
const NEAR_PX = 600;
const AT_END_PX = 30;

export class OutputView {
  #text;
  #ask;
  #parts = []; // In order, each with its `element`, `start` and `end`. Empty while the host has given nothing.
  size = null;
  isComplete = false;
  note = "";

  /** `text` is the element to fill. `ask` fetches the excerpt `after` or `before` an offset, or else the last. */
  constructor(text, ask) {
    this.#text = text;
    this.#ask = ask;
  }

  get start() { return this.#parts[0]?.start ?? 0; }
  get end() { return this.#parts.at(-1)?.end ?? 0; }
  get hasUnseenEnd() { return this.size - this.end > (this.isComplete ? 0 : UNFINISHED_BYTES); }
  get #below() { return this.#text.scrollHeight - this.#text.scrollTop - this.#text.clientHeight; }

  async showEnd() {
    const last = await this.#ask({});
    if (last.size === null && this.#parts.length) throw new Error("Its host cannot give the rest now.");
    const isSame = last.size === null && last.text === this.#text.textContent;
    this.#noteEnd(last);
    if (isSame) return;
    if (last.size === null) this.#text.textContent = last.text;
    else this.#replace([last]);
    this.#text.scrollTop = this.#text.scrollHeight;
  }

  async showStart() {
    this.#replace([this.#noteEnd(await this.#ask({ after: 0 }))]);
    this.#text.scrollTop = 0;
  }

  async showMatch(match) {
    const [before, after] = await Promise.all([this.#ask({ before: match.start }), this.#ask({ after: match.end })]);
    this.#replace([before, { ...match, tag: "mark" }, this.#noteEnd(after)]);
    const [mark, room] = [this.#text.querySelector("mark"), this.#text].map((own) => own.getBoundingClientRect());
    this.#text.scrollTop += mark.top - room.top - room.height / 2;
  }

  /** Fetches what the reader has scrolled near to, and with `mayHaveGrown` what is new. */
  async fill(mayHaveGrown) {
    if (!this.#parts.length) return mayHaveGrown && !this.isComplete ? this.showEnd() : undefined;
    if (this.start > 0 && this.#text.scrollTop < NEAR_PX && this.#canGrowFrom(this.#parts.at(-1))) {
      this.#prepend(await this.#ask({ before: this.start }));
    }
    const hasMore = this.hasUnseenEnd || (mayHaveGrown && !this.isComplete);
    if (hasMore && this.#below < NEAR_PX && this.#canGrowFrom(this.#parts[0])) await this.#extend();
  }

  /** A reader at the very end, with nothing selected, is carried along. */
  async #extend() {
    const hadEnd = !this.hasUnseenEnd;
    const isCarried = () => hadEnd && this.#below < AT_END_PX && !this.#isSelected(this.#text);
    do {
      const next = this.#noteEnd(await this.#ask({ after: this.end }));
      if (!isCarried()) return this.#append(next);
      if (next.size - next.end > 2 * EXCERPT_BYTES) return this.showEnd();
      this.#append(next);
      this.#text.scrollTop = this.#text.scrollHeight;
    } while (this.hasUnseenEnd);
  }

  #noteEnd(excerpt) {
    [this.size, this.isComplete, this.note] = [excerpt.size, excerpt.is_complete, excerpt.note];
    this.#text.dataset.empty = this.note ? "Nothing can be shown." : this.isComplete ? "No output." : "No output yet.";
    return excerpt;
  }

  #replace(excerpts) {
    this.#parts = excerpts.map(partOf);
    this.#text.replaceChildren(...this.#parts.map(({ element }) => element));
  }

  #prepend(excerpt) {
    const part = partOf(excerpt);
    this.#keepingPlace(() => this.#text.prepend(part.element));
    this.#parts.unshift(part);
    while (this.#isFull && this.#canDrop(this.#parts.at(-1))) this.#parts.pop().element.remove();
  }

  #append(excerpt) {
    const last = this.#parts.at(-1);
    if (excerpt.end - last.start <= EXCERPT_BYTES && last.element.localName === "span") {
      last.element.firstChild.appendData(excerpt.text);
      last.end = excerpt.end;
    } else if (excerpt.end > excerpt.start) {
      this.#parts.push(partOf(excerpt));
      this.#text.append(this.#parts.at(-1).element);
    }
    while (this.#isFull && this.#canDrop(this.#parts[0])) this.#keepingPlace(() => this.#parts.shift().element.remove());
  }

  /** For a change above the reader. */
  #keepingPlace(change) {
    const fromBottom = this.#text.scrollHeight - this.#text.scrollTop;
    change();
    this.#text.scrollTop = this.#text.scrollHeight - fromBottom;
  }

  get #isFull() { return this.#parts.length > MOST_PARTS; }

  /** The window stops growing rather than lose the selection. */
  #canGrowFrom(farthest) { return !this.#isFull || this.#canDrop(farthest); }

  #canDrop({ element }) { return !this.#isSelected(element); }

  #isSelected(element) {
    const selection = getSelection();
    return !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(element);
  }
}

function partOf({ text, start, end, tag = "span" }) {
  const element = document.createElement(tag);
  element.append(new Text(text));
  return { element, start, end };
}
