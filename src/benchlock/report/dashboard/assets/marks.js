// Marking words: those in which two texts differ, and those that a search found.
"use strict";

// Past this many changed words an exact comparison is slow, and nearly all would be marked anyway.
const MOST_EDITS = 800;

const wordsOf = (text) => text.match(/\p{Ideographic}|[\p{L}\p{M}\p{N}_]+|./gsu) ?? [];

/** A text in three parts. The middle one is the run of words in which it differs from another. */
function aroundDifference(text, other) {
  const [own, theirs] = [text, other].map(wordsOf);
  const shortest = Math.min(own.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < shortest && own[head] === theirs[head]) head++;
  while (head + tail < shortest && own.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const end = own.length - tail;
  return [own.slice(0, head), own.slice(head, end), own.slice(end)].map((part) => part.join(""));
}

/** The text in parts, of which every second is not in the other text. */
function differingParts(text, other) {
  const changes = Diff.diffArrays(wordsOf(other), wordsOf(text), { maxEditLength: MOST_EDITS });
  if (!changes) return aroundDifference(text, other);
  const parts = [""];
  for (const { value, added } of changes.filter((change) => !change.removed)) {
    const [words, isInMark] = [value.join(""), parts.length % 2 === 0];
    // A shared space does not interrupt a mark.
    if (added === isInMark || (isInMark && words === " ")) parts[parts.length - 1] += words;
    else parts.push(words);
  }
  return parts;
}

/** With no other text, nothing is marked. */
function marked(text, other) {
  if (other == null || other === text) return text;
  return differingParts(text, other).map((part, index) =>
    index % 2 ? part && el("mark", part) : part,
  );
}

/** Marks a search's hits in what came from a suite or a model, and unfolds what holds one. */
function markHits(within, text) {
  if (!text) return;
  const pattern = new RegExp(`(${patternOf(printable(text)).source})`, "iu");
  const searched = ":is(pre, .searched, .panel .callout, .checks li > div > b, .explaining td)";
  const texts = within.querySelectorAll(`${searched}, ${searched} *`);
  for (const node of [...texts].flatMap((each) => [...each.childNodes])) {
    const parts = node instanceof Text ? node.data.split(pattern) : [];
    if (parts.length < 2) continue;
    for (let outer = node.parentElement; outer !== within; outer = outer.parentElement)
      if (outer.matches("details")) outer.open = true;
    node.replaceWith(...parts.map((part, index) => (index % 2 ? el("mark.hit", part) : part)));
  }
}
