// Light or dark: the system's choice, until the user makes another.

import { h, svg } from "./dom.js";

const KEY = "parapet-theme";
const root = document.documentElement;

/**
 * A browser may refuse storage; the choice then lasts as long as the page.
 * @param {(storage: Storage) => string | null | void} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function applyTheme() {
  const theme = withStorage((storage) => storage.getItem(KEY));
  if (theme) root.dataset.theme = theme;
}

/** Toggling back to the system's theme follows the system again. */
function toggle() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (theme === system) delete root.dataset.theme;
  else root.dataset.theme = theme;
  withStorage((storage) => (theme === system ? storage.removeItem(KEY) : storage.setItem(KEY, theme)));
}

export function themeButton() {
  const label = "Switch between light and dark";
  return h(
    "button",
    { type: "button", id: "theme", class: "quiet", title: label, "aria-label": label, onclick: toggle },
    svg(
      "svg",
      { viewBox: "0 0 16 16", width: 16, height: 16, "aria-hidden": "true" },
      svg("circle", { cx: 8, cy: 8, r: 6.25, fill: "none", stroke: "currentColor", "stroke-width": 1.5 }),
      svg("path", { d: "M8 2a6 6 0 0 1 0 12z", fill: "currentColor" }),
    ),
  );
}
