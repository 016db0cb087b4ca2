// What the grid and the comparison share: a search box, filters, and pages of scenarios.
"use strict";

const TYPING_PAUSE_MS = 200;

/** A subclass has `draw(state, isStale)`, which gives its filters, its content and its `ids`. */
class Listing {
  /** The scenarios that pass the filters, on every page. */
  ids = [];

  constructor(body) {
    const oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => {
        this.typing = null;
        refine("text")(this.search.value);
      }, TYPING_PAUSE_MS);
    };
    const placeholder = "Search prompts, replies, steps and checks";
    this.search = el("input", { type: "search", "aria-label": "Search", placeholder, oninput });
    this.filters = el("div.filters");
    this.toolbar = el("div.toolbar", this.filters, this.search);
    this.body = body;
  }

  async show(state) {
    const key = link({ ...state, ...NO_TRIAL });
    if (key === this.key) return this.drawn;
    this.key = key;
    this.drawn = this.redraw(state, () => key !== this.key);
    return this.drawn;
  }

  async redraw(state, isStale) {
    // What is being typed is newer than the URL.
    if (!this.typing) this.search.value = state.text ?? "";
    this.body.ariaBusy = "true";
    const { filters, content, ids } = await this.draw(state, isStale);
    if (isStale()) return;
    this.ids = ids;
    refill(this.filters, filters);
    refill(this.body, content);
    markHits(this.body, state.text);
    cutLongTexts(this.body);
    for (const each of this.body.querySelectorAll(".card:has(.trace.long)")) addJumps(each);
    this.body.querySelector(".cell")?.setAttribute("tabindex", 0);
    this.body.ariaBusy = "false";
  }
}

function addJumps(card) {
  const bar = jumpBar(card);
  if (bar) card.firstChild.after(bar);
  card.addEventListener("keydown", (event) => jumpByKey(card, event));
}

/** The handler of a filter's control. */
function refine(name, others) {
  return (value) => adjust({ [name]: value, page: null, ...others });
}

function countedSegment(name, label, items) {
  return [name, [label, " ", el("small", number(items.length))]];
}

function sliceFilter(sets, chosen) {
  const pairs = sets.flatMap((each) => each.slices.values.flat());
  const options = [...new Map(pairs.map((pair) => [sliceKey(...pair), pair]))]
    .sort(([, a], [, b]) => naturally(a[0], b[0]) || naturally(a[1], b[1]))
    .map(([key, pair]) => [key, pair.join(": ")]);
  return (
    options.length > 0 &&
    dropdown("Slice", [["", "All slices"], ...options], chosen, refine("slice"))
  );
}

function noMatch() {
  return el("p.empty", "No scenario matches these filters.");
}

/** The items of the page that was asked for, and the buttons to the others. */
function paged(items, size, asked) {
  const pages = Math.ceil(items.length / size);
  const page = Math.max(1, Math.min(parseInt(asked) || 1, pages));
  const turn = (label, to) => {
    const isPossible = to >= 1 && to <= pages;
    const onclick = () => {
      if (!isPossible) return;
      adjust({ page: to });
      scrollTo(0, 0);
    };
    return el("button.button", { onclick, "aria-disabled": !isPossible, "data-key": label }, label);
  };
  const place = `Page ${number(page)} of ${number(pages)}`;
  const buttons = [turn("Previous", page - 1), turn("Next", page + 1)];
  return [
    items.slice((page - 1) * size, page * size),
    pages > 1 && el("nav.pager", { "aria-label": "Pages" }, place, buttons),
  ];
}
