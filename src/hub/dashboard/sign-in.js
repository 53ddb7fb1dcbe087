// The page for those who are signed out.

import { explain } from "./api.js";
import { h } from "./dom.js";
import { signIn } from "./session.js";

/**
 * @param {string | undefined} notice
 * @param {() => void} onSignedIn
 */
export function signInForm(notice, onSignedIn) {
  const token = h("input", { type: "password", name: "token", required: true, autocomplete: "off" });
  const problem = h("p", { class: "problem", role: "alert" }, notice);
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    signIn(token.value.trim()).then(onSignedIn, (error) => {
      problem.textContent = `Could not sign in: ${explain(error)}.`;
      token.select();
    });
  };
  return h(
    "form",
    { class: "card sign-in stack", onsubmit },
    h("h1", {}, "Sign in"),
    problem,
    h("label", { class: "field" }, "Token", token),
    h("button", { type: "submit", class: "primary" }, "Sign in"),
    h("p", { class: "muted" }, "Or run ", h("code", {}, "parapet dashboard"), " for a link that signs you in."),
  );
}
