// Each amendment, with the scores before and after it and the trials that it flipped.
"use strict";

const FLIPS_SHOWN = 12;

function amendmentsCard(plan, runs) {
  if (!plan?.amendments.length) return null;
  const entries = plan.amendments.map((amendment) => {
    const rows = runs.map((run) => changeRow(run, amendment.number)).filter(Boolean);
    return el(
      "article.amendment",
      el("h3", `${amendment.number}. ${amendment.reason}`),
      el("p.muted", amendment.at.slice(0, 10), " · ", el("code", amendment.hash.slice(0, 12))),
      notes(amendment.changes.slice(0, FLIPS_SHOWN).concat(more(amendment.changes) || [])),
      rows.length > 0 && table(["Run", "Before", "After", "Now pass", "Now fail"], rows),
    );
  });
  return card("Amendments", "Changes to the plan after it was frozen.", entries);
}

function changeRow(run, amendment) {
  const earlier = run.findings?.earlier ?? [];
  const index = earlier.findIndex((each) => each.version === amendment - 1);
  if (index < 0) return null;
  const [before, after = run] = earlier.slice(index);
  const score = (each) =>
    el("td", el("b", percent(each.score)), ` ${each.passed}/${each.answered}`);
  const flips = [before.now_pass, before.now_fail].map((trials) =>
    el("td.links", flipLinks(run, trials)),
  );
  return el("tr", el("th", { scope: "row" }, run.name), score(before), score(after), flips);
}

function flipLinks(run, trials) {
  const links = trials
    .slice(0, FLIPS_SHOWN)
    .map(([id, repeat]) =>
      el("a", { href: trialLink(run, id, repeat) }, id, repeat > 0 && ` (repeat ${repeat})`),
    );
  return [links, more(trials)];
}

function more(items) {
  return items.length > FLIPS_SHOWN && `and ${number(items.length - FLIPS_SHOWN)} more`;
}
