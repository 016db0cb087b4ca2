// What every page has: the bar at the top, the theme, and a place for errors.
"use strict";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme(theme = sessionStorage.getItem("theme")) {
  document.documentElement.dataset.theme = theme ?? (prefersDark.matches ? "dark" : "light");
  dispatchEvent(new Event("themechange"));
}

function switchTheme() {
  sessionStorage.setItem(
    "theme",
    document.documentElement.dataset.theme === "dark" ? "light" : "dark",
  );
  applyTheme();
}

function topBar(...children) {
  const theme = { onclick: switchTheme, "aria-label": "Switch between light and dark" };
  return el(
    "header.bar",
    el("span.brand", el("span.lock"), "Benchlock"),
    children,
    el("button.button.theme", theme, el("span.half-disc")),
  );
}

function showFailure(error) {
  if (!(error instanceof ChangedError)) console.error(error);
  document.querySelector(".failure")?.remove();
  const place = document.querySelector("dialog[open]") ?? document.body;
  const reload = el("button.button", { onclick: () => location.reload() }, "Reload");
  place.prepend(el("p.failure", { role: "alert" }, error.message, reload));
}

prefersDark.addEventListener("change", () => applyTheme());
applyTheme();
