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

/** A step that Back undoes. */
function go(changes) {
  location.hash = link({ ...route(), ...changes });
}

/** A step too small for the history. */
function adjust(changes) {
  location.replace(link({ ...route(), ...changes }));
}

function trialLink(run, scenario, repeat) {
  return link({ run: run.run_id, scenario, repeat });
}
