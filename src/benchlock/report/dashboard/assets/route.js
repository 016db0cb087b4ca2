// All that is shown follows from the URL's fragment, so any state can be linked to.
"use strict";

const NO_TRIAL = { run: null, scenario: null, repeat: null, tab: null, against: null };

function route() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function link(state) {
  const given = Object.entries(state).filter(([, value]) => value != null && value !== "");
  return `#${new URLSearchParams(given)}`;
}

/** A step too small for the history. */
function adjust(changes) {
  history.replaceState(history.state, "", link({ ...route(), ...changes }));
  dispatchEvent(new Event("hashchange"));
}

/** A step that Back undoes. What lies under the dialog stays as it is. */
function openTrial(run, scenario, repeat) {
  history.pushState({ isOverView: true }, "");
  adjust({ ...NO_TRIAL, run: run.run_id, scenario, repeat });
}

/** Takes back the step that opened it, if there was one: a link may have led straight here. */
function closeTrial() {
  if (history.state?.isOverView) history.back();
  else adjust(NO_TRIAL);
}

function trialLink(run, scenario, repeat, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    openTrial(run, scenario, repeat);
  };
  return el("a", { href: link({ run: run.run_id, scenario, repeat }), onclick }, children);
}

function gridLink(run, filters) {
  return link({ view: "grid", kind: run.kind, only: run.run_id, ...filters });
}

function comparisonLink(a, b) {
  return link({ view: "compare", a: a.run_id, b: b.run_id });
}
