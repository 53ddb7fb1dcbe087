// The bar at the top: navigation, search, theme and account.

import { explain } from "./api.js";
import { toast } from "./dialog.js";
import { h, region, render } from "./dom.js";
import { link, route } from "./route.js";
import { signOut, user } from "./session.js";
import { themeButton } from "./theme.js";

/** @typedef {{name: string, title: string, ignoresPath?: boolean}} Tab */

/**
 * The tabs keep the chosen part of the fleet.
 * @param {Tab[]} tabs
 * @param {string | undefined} active
 * @param {() => void} onSignedOut
 */
export function drawMasthead(tabs, active, onSignedOut) {
  const me = user();
  const { path } = route().query;
  const tab = (/** @type {Tab} */ { name, title, ignoresPath }) =>
    h("a", { href: link(name, ignoresPath ? {} : { path }), "aria-current": name === active && "page" }, title);
  const leave = () => signOut().then(onSignedOut, (error) => toast(`Could not sign out: ${explain(error)}`));
  const reach = [me?.namespaces.length && ` in ${me.namespaces.join(", ")}`, me?.path && ` at ${me.path}`]
    .filter(Boolean)
    .join("");
  render(region("masthead"), [
    h("button", { type: "button", class: "skip", onclick: () => region("page").focus() }, "Skip to content"),
    h(
      "a",
      { class: "brand", href: link("") },
      h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }),
      "Parapet",
    ),
    me && h("nav", { "aria-label": "Main" }, tabs.map(tab)),
    h(
      "div",
      { class: "account" },
      me && h("span", { title: `${me.name}, ${me.role}${reach}` }, me.name, h("small", {}, ` ${me.role}${reach}`)),
      themeButton(),
      me && h("button", { type: "button", class: "quiet", onclick: leave }, "Sign out"),
    ),
  ]);
}

/** Focuses the page's search box, or goes to the findings' if it has none. */
function focusSearch() {
  const find = () => document.getElementById("search");
  if (find()) return find()?.focus();
  const observer = new MutationObserver(() => {
    if (!find() && route().view === "findings") return;
    observer.disconnect();
    find()?.focus();
  });
  observer.observe(region("page"), { childList: true });
  location.hash = link("findings", { path: route().query.path });
}

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.altKey || !user()) return;
  if (event.target instanceof Element && event.target.closest("input:not([type=checkbox]), select, dialog")) return;
  event.preventDefault();
  focusSearch();
});
