// An experiment's page: puts the views together and shows what the URL asks for.
"use strict";

const VIEWS = { overview: "Overview", grid: "Scenarios" };
// `benchlock view` adds ?home to its links. A site that stands alone has no such page.
const HOME = "../../../../.benchlock/dashboard/index.html";

async function start() {
  const results = await load("overview");
  const [tabs, main] = [el("nav.views", { "aria-label": "Views" }), el("main")];
  const home = location.search === "?home" && el("a.crumb", { href: HOME }, "Experiments");
  document.title = `${results.experiment} · Benchlock`;
  fill(document.body, topBar(home, el("span.crumb", results.experiment), tabs), main);

  const runs = await loadRuns(results);
  const grid = new Grid(runs);
  const order = (run) => {
    const filtered = route().view === "grid" ? grid.rows.flatMap((row) => row.ids) : [];
    return filtered.includes(route().scenario)
      ? filtered.filter((id) => run.set.position.has(id))
      : run.set.ids;
  };
  const dialog = new TrialDialog(results.experiment, runs, order);
  document.body.append(dialog.element);

  let summary;
  const show = async () => {
    const state = route();
    const view = state.view === "grid" ? "grid" : "overview";
    const content = view === "grid" ? grid.element : (summary ??= overview(results));
    if (!content.isConnected) {
      refill(
        tabs,
        Object.keys(VIEWS).map((name) => viewTab(name, view)),
      );
      fill(main, content);
      scrollTo(0, 0);
    }
    if (view === "grid") await grid.show(state);
    await dialog.show(route());
  };
  addEventListener("hashchange", () => show().catch(showFailure));
  addEventListener("keydown", (event) => {
    if (
      event.key !== "/" ||
      !grid.element.isConnected ||
      dialog.element.open ||
      event.target === grid.search
    )
      return;
    event.preventDefault();
    grid.search.focus();
  });
  await show();
}

function viewTab(name, current) {
  const attributes = {
    href: link({ view: name }),
    "aria-current": name === current ? "page" : null,
  };
  return el("a", { ...attributes, "data-key": name }, VIEWS[name]);
}

start().catch(showFailure);
