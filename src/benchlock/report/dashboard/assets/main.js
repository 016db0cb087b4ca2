// An experiment's page: puts the views together and shows what the URL asks for.
"use strict";

// `benchlock view` adds ?home to its links. A site that stands alone has no such page.
const HOME = "../../../../.benchlock/dashboard/index.html";

async function start() {
  const results = await load("overview");
  watchForChanges("overview");
  const [tabs, main] = [el("nav.views", { "aria-label": "Views" }), el("main")];
  const home = location.search === "?home" && el("a.crumb", { href: HOME }, "Experiments");
  document.title = `${results.experiment} · Benchlock`;
  fill(document.body, topBar(home, el("span.crumb", results.experiment), tabs), main);

  const runs = await loadRuns(results);
  const views = new Map([
    ["overview", new Overview(results, runs)],
    ["grid", new Grid(results, runs)],
  ]);
  if (runs.length > 1) views.set("compare", new Comparison(results, runs));
  const current = () => views.get(route().view) ?? views.get("overview");
  const dialog = new TrialDialog(results.experiment, runs, (run) => stepOrder(current(), run));
  document.body.append(dialog.element);

  const putInPlace = viewSwitcher(main);
  const show = async () => {
    const view = current();
    refill(tabs, viewTabs(views, view));
    await putInPlace(view);
    await dialog.show(route());
  };
  addEventListener("hashchange", () => show().catch(showFailure));
  addEventListener("keydown", (event) => dialog.element.open || focusSearch(event, current()));
  await show();
}

/** Each view comes back scrolled as it was left. */
function viewSwitcher(main) {
  const scrolled = new Map();
  history.scrollRestoration = "manual";
  return async (view) => {
    const isNew = !view.element.isConnected;
    if (isNew) {
      scrolled.set(main.firstChild, scrollY);
      fill(main, view.element);
    }
    await view.show(route());
    if (isNew && view.element.isConnected) scrollTo(0, scrolled.get(view.element) ?? 0);
  };
}

/** The links keep the filters. */
function viewTabs(views, current) {
  return [...views].map(([name, view]) => {
    const href = link({ ...route(), ...NO_TRIAL, view: name, page: null });
    const state = { "aria-current": view === current ? "page" : null, "data-key": name };
    return el("a", { href, ...state }, view.title);
  });
}

/** The scenarios that the dialog steps through: those that pass the view's filters. */
function stepOrder({ ids = [] }, run) {
  const own = ids.filter((id) => run.set.position.has(id));
  return own.includes(route().scenario) ? own : run.set.ids;
}

function focusSearch(event, { search }) {
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
}

start().catch(showFailure);
