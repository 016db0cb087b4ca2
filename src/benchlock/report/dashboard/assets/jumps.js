// Getting about in a long trial: texts that are cut until asked for, and a bar of jumps.
"use strict";

const LINES_SHOWN = { aside: 2, other: 20 };
const LINE_LENGTH = 90;

/** By key, the places that it goes through. With Shift it goes back. */
const JUMPS = {
  f: { label: "Failed command", places: ".command.went-wrong > summary" },
  n: { label: "Search hit", places: "mark.hit" },
  p: { label: "Where they part", places: ".parting" },
  o: { label: "Only one side ran", places: "summary:has(.one-sided)" },
  s: { places: ".trace > li > h4" },
};

/** A box that scrolled by itself would catch the wheel, so a long text is cut, over a button. */
function cutLongTexts(within) {
  for (const text of within.querySelectorAll("pre:not(summary pre, .offer pre)")) {
    const lines = text.textContent.trimEnd().split("\n");
    const height = lines.reduce(
      (sum, line) => sum + (Math.ceil(line.length / LINE_LENGTH) || 1),
      0,
    );
    const shown = text.matches(".long .aside") ? LINES_SHOWN.aside : LINES_SHOWN.other;
    if (height <= 1.5 * shown || text.querySelector(".hit")) continue;
    const label = lines.length > shown ? `Show all ${number(lines.length)} lines` : "Show all";
    const onclick = () => {
      const isCut = text.classList.toggle("cut");
      fill(button, isCut ? label : "Show less");
      if (isCut) button.scrollIntoView({ block: "nearest" });
    };
    const button = el("button.uncut", { onclick }, label);
    text.classList.add("cut");
    text.style.setProperty("--lines", shown);
    text.after(button);
  }
}

/** What failed, in one line, and a button for each kind of place that `within` has. */
function jumpBar(within, trial) {
  const buttons = Object.entries(JUMPS)
    .filter(([, { label, places }]) => label && within.querySelector(places))
    .map(([key, jump]) => jumpButton(within, key, jump));
  const isLong = within.querySelector(".trace.long");
  if (isLong && within.querySelector(".trace details")) buttons.push(unfoldButton(within));
  const failure = isLong && trial && failureLine(trial);
  return (
    (failure || buttons.length > 0) && el("nav.jumps", { "aria-label": "Jumps" }, failure, buttons)
  );
}

function failureLine(trial) {
  const [check, ...more] = trial.checks.filter((each) => !each.passed);
  if (!check) return null;
  const words = [
    trial.failing_tests?.split("\n")[0],
    check.expected !== null && `expected: ${check.expected.slice(0, 200)}`,
    check.actual !== null && `actual: ${check.actual.slice(0, 200) || "nothing"}`,
  ];
  const text = words.filter(Boolean).join(" · ");
  return el(
    "p",
    sign(OUTCOMES.F),
    el("span.words", { title: text }, el("b", check.name), " ", text),
    more.length > 0 && el("small", `and ${more.length} more`),
    claimOf(trial) === 1 && el("span.tag.alarm", "false success"),
  );
}

function jumpButton(within, key, { label, places }) {
  const count = within.querySelectorAll(places).length;
  const figure = el("small", key === "p" ? null : number(count));
  const onclick = (event) => {
    const place = jump(within, places, event.shiftKey);
    if (key !== "p") fill(figure, `${number(place + 1)} of ${number(count)}`);
  };
  const attributes = { onclick, "aria-keyshortcuts": key };
  return el("button.button", attributes, label, " ", figure, el("kbd", key));
}

function unfoldButton(within) {
  const label = el("span", "Unfold all");
  let isOpen = false;
  const onclick = () => {
    isOpen = !isOpen;
    within.querySelectorAll(".trace details").forEach((each) => (each.open = isOpen));
    fill(label, isOpen ? "Fold all" : "Unfold all");
    within.querySelector(".arrived")?.scrollIntoView({ block: "center" });
  };
  return el("button.button", { onclick, "aria-keyshortcuts": "u" }, label, el("kbd", "u"));
}

/** To the next of these places after the last jump, and round again. Gives its number. */
function jump(within, selector, isBack) {
  const [places, from] = [[...within.querySelectorAll(selector)], within.querySelector(".arrived")];
  const way = isBack ? Node.DOCUMENT_POSITION_PRECEDING : Node.DOCUMENT_POSITION_FOLLOWING;
  const ordered = isBack ? places.toReversed() : places;
  const place = ordered.find((each) => from?.compareDocumentPosition(each) & way) ?? ordered[0];
  if (!place) return -1;
  from?.classList.remove("arrived");
  place.classList.add("arrived");
  const subject = place.matches(".parting") ? place.nextElementSibling : place;
  subject?.closest("details")?.setAttribute("open", "");
  if (!place.matches("summary")) place.tabIndex = -1;
  place.focus({ preventScroll: true });
  place.scrollIntoView({ block: "center" });
  return places.indexOf(place);
}

function jumpByKey(within, event) {
  if (event.ctrlKey || event.altKey || event.metaKey || !/^[a-z]$/i.test(event.key)) return;
  const { key, shiftKey } = event;
  const button = within.querySelector(`[aria-keyshortcuts=${key.toLowerCase()}]`);
  if (button) button.dispatchEvent(new MouseEvent("click", { shiftKey }));
  else if (key.toLowerCase() === "s") jump(within, JUMPS.s.places, shiftKey);
}
