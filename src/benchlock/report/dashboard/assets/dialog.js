// The dialog for one trial, with buttons to the same scenario's other models and repeats.
"use strict";

const SCROLL_KEYS = ["PageDown", "PageUp", "Home", "End", "ArrowDown", "ArrowUp"];

class TrialDialog {
  /** `order` gives the ids of the scenarios that Previous and Next step through. */
  constructor(experiment, runs, order) {
    Object.assign(this, { experiment, runs, order });
    this.element = el("dialog", {
      "aria-labelledby": "trial-title",
      onclose: () => !this.element.open && route().scenario && closeTrial(),
      // A selection that is dragged out of the dialog also ends in a click on the backdrop.
      onpointerdown: ({ target }) => (this.pressed = target),
      onclick: ({ target }) =>
        target === this.element && target === this.pressed && this.element.close(),
      onkeydown: (event) => this.shortcut(event),
    });
  }

  async show(state) {
    this.state = state;
    if (!state.scenario) return this.element.close();
    const content = await this.content(state);
    if (state !== this.state) return;
    refill(this.element, content);
    if (!this.element.open) this.element.showModal();
    centreChosenRun(this.element);
    if (!this.element.contains(document.activeElement))
      this.element.querySelector("[autofocus]").focus();
    const hit = this.element.querySelector(".hit");
    hit?.classList.add("arrived");
    hit?.scrollIntoView({ block: "center" });
  }

  async content({ run: runId, scenario: id, ...state }) {
    const run = this.runs.find((each) => each.run_id === runId);
    const marks = run?.marksOf(id) ?? "";
    const repeat = marks && Number(state.repeat ?? (await repeatToOpen(run, id, state)));
    if (!marks[repeat]) {
      return [
        el("header", el("h2", { id: "trial-title" }, id), this.closer()),
        el("p.empty", "These results have no such trial."),
      ];
    }
    const trial = await run.trial(id, repeat);
    const tabs = [
      ["trial", "Trial", trialView],
      marks.length > 1 && [
        "repeats",
        "Compare repeats",
        () => repeatsView(trial, Number(state.against)),
      ],
      run.set.halvesOf(id).length === 2 && ["pair", "Minimal pair", pairView],
      ["scenario", "Scenario", definition],
      ["commands", "Rerun and SQL", () => commandsView(this.experiment, trial)],
    ].filter(Boolean);
    const [tab, , view] = tabs.find(([name]) => name === state.tab) ?? tabs[0];
    const panel = el("div.panel", { tabindex: 0, "data-key": "panel" }, await view(trial));
    markHits(panel, state.text);
    cutLongTexts(panel);
    return [
      this.header(trial),
      el(
        "div.choices",
        this.runButtons(trial),
        el("div.summary", repeatButtons(trial), trialFigures(trial)),
      ),
      el(
        "div.tabs",
        segments("View", tabs, tab, (name) => adjust({ tab: name })),
      ),
      jumpBar(panel, trial),
      panel,
    ];
  }

  header({ run, scenario, repeat }) {
    const ids = this.order(run);
    const step = (label, text, id) => {
      const onclick = () =>
        id !== undefined && adjust({ scenario: id, repeat: null, against: null });
      const attributes = { onclick, title: label, "aria-label": label, "data-key": label };
      return el("button.button", { ...attributes, "aria-disabled": id === undefined }, text);
    };
    const place = ids.indexOf(scenario.id);
    const url = () => location.href.split(/[?#]/)[0] + link({ ...route(), repeat });
    return el(
      "header",
      el("h2", { id: "trial-title" }, scenario.id),
      el(
        "div.tags",
        scenario.slices.map((pair) => el("span.tag", pair.join(": "))),
      ),
      step("Previous scenario", "←", ids[place - 1]),
      step("Next scenario", "→", ids[place + 1]),
      copyButton("Copy link", url),
      this.closer(),
    );
  }

  closer() {
    const attributes = {
      onclick: () => this.element.close(),
      "aria-label": "Close",
      "data-key": "close",
      autofocus: "",
    };
    return el("button.button", attributes, "✕");
  }

  runButtons({ run: chosen, scenario: { id } }) {
    const button = (run) => {
      const [outcome, figure] = run.summaryOf(id);
      const onclick = () => adjust({ run: run.run_id, repeat: null, against: null });
      const attributes = { onclick, "aria-pressed": run === chosen, "data-key": run.run_id };
      const details = [runQualifier(run), figure, run.status === "error" && "Error"];
      return el(
        "button.model",
        attributes,
        sign(outcome),
        run.model,
        " ",
        el("small", details.filter(Boolean).join(" · ")),
      );
    };
    const byKind = Map.groupBy(
      this.runs.filter((run) => run.marksOf(id)),
      (run) => run.kind,
    );
    return [...byKind].map(([kind, runs]) => buttonRow(kind, runs.map(button)));
  }

  shortcut(event) {
    if (event.target.matches("select")) return;
    jumpByKey(this.element, event);
    const panel = this.element.querySelector(".panel");
    // The browser scrolls whatever holds the focus.
    if (SCROLL_KEYS.includes(event.key) && !panel?.contains(event.target))
      panel?.focus({ preventScroll: true });
    const label = { ArrowLeft: "Previous scenario", ArrowRight: "Next scenario" }[event.key];
    if (!label || event.altKey || event.shiftKey || event.metaKey) return;
    event.preventDefault();
    this.element.querySelector(`[data-key="${label}"]`)?.click();
  }
}

/** On a phone the runs stand in one row, which scrolls sideways. */
function centreChosenRun(dialog) {
  const chosen = dialog.querySelector(".model[aria-pressed=true]");
  const row = chosen?.parentElement;
  row?.scrollTo({ left: chosen.offsetLeft - (row.clientWidth - chosen.offsetWidth) / 2 });
}

function repeatButtons({ run, scenario: { id }, repeat: chosen }) {
  const buttons = run.valuesOf(id).map((_, repeat) => {
    const { name, sign: text } = run.outcomeAt(id, repeat);
    const state = {
      "aria-pressed": repeat === chosen,
      "aria-label": `Repeat ${repeat}: ${name}`,
      "data-key": `repeat ${repeat}`,
    };
    return el(
      `button.repeat.${name}`,
      { ...state, onclick: () => adjust({ repeat }) },
      repeat,
      el("small", text),
    );
  });
  return buttons.length > 1 && buttonRow("repeat", buttons);
}

function buttonRow(label, buttons) {
  return el(
    "div.buttons",
    { role: "group", "aria-label": label },
    el("h4", label),
    el("div", buttons),
  );
}
