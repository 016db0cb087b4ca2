// Each amendment, with the labels that it changed, the scores around it and the trials it flipped.
"use strict";

const CHANGES_SHOWN = 12;

function amendmentsCard({ plan, amended }, runs) {
  if (!plan?.amendments.length) return null;
  const isGraded = runs.some((run) => run.findings?.graded);
  const headings = isGraded ? ["Now higher", "Now lower"] : ["Now pass", "Now fail"];
  const entries = plan.amendments.map(({ number: place, reason, at, hash, changes }) => {
    // One from a merged branch may share its number with the amendment that moved the scores.
    const { is_merged: isMerged } = amended[hash];
    const rows = (isMerged ? [] : runs)
      .map((run) => changeRow(run, place) ?? errorRow(run, hash, plan.amendments, amended))
      .filter(Boolean);
    return el(
      "article.amendment",
      el("h3", `${place}. ${reason}`),
      el(
        "p.muted",
        at.slice(0, 10),
        " · ",
        el("code", hash.slice(0, 12)),
        isMerged && " · made on another branch",
      ),
      shortened(changes, CHANGES_SHOWN, notes),
      amended[hash].labels.length > 0 && shortened(amended[hash].labels, CHANGES_SHOWN, labelTable),
      rows.length > 0 && listTable(["Run", "Before", "After", ...headings], rows),
    );
  });
  return card("Amendments", "Changes to the plan after it was frozen.", entries);
}

function labelTable(labels) {
  const rows = labels.map(([id, ...versions]) => {
    const [old, now] = versions.map((json) => targetText(json) ?? "");
    return el(
      "tr",
      el("th", { scope: "row" }, id),
      el("td", el("pre", marked(old, now))),
      el("td", el("pre", marked(now, old))),
    );
  });
  return el("div.labels", table(["Scenario", "Old label", "New label"], rows));
}

function changeRow(run, amendment) {
  const earlier = run.findings?.earlier ?? [];
  const index = earlier.findIndex((each) => each.version === amendment - 1);
  if (index < 0) return null;
  const [before, after = run] = earlier.slice(index);
  const better = [...before.now_pass, ...(before.now_higher ?? [])];
  const worse = [...before.now_fail, ...(before.now_lower ?? [])];
  const flips = [better, worse].map((trials) =>
    el(
      "td.links",
      shortened(trials, CHANGES_SHOWN, (some) => some.map((each) => flipLink(run, ...each))),
    ),
  );
  return el(
    "tr",
    el("th", { scope: "row" }, run.name),
    versionCell(before),
    versionCell(after),
    flips,
  );
}

/** For a run that is an error today, under the last amendment before which it had a score. */
function errorRow(run, hash, amendments, amended) {
  const before = (each) => amended[each.hash].scored_before[run.run_id];
  const last = amendments.findLast((each) => before(each) && !amended[each.hash].is_merged);
  if (run.status !== "error" || last?.hash !== hash) return null;
  return el(
    "tr",
    el("th", { scope: "row" }, run.name),
    el("td", `${before(last).passed}/${before(last).answered}`),
    versionCell(run),
    el("td.cause", { colspan: 2 }, run.causes ?? run.cause),
  );
}

function versionCell({ status, score, passed, answered }) {
  if (status !== "scored") return el("td", el("span.tag.alarm", capital(status)));
  return el("td", el("b", percent(score)), ` ${passed}/${answered}`);
}

function flipLink(run, id, repeat) {
  return trialLink(run, id, repeat, id, repeat > 0 && ` (repeat ${repeat})`);
}
