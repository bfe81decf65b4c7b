// Asks for the token, for whoever did not come by the link that `serve` prints.

import { token } from "./lib/api.js";
import { field, form, h } from "./lib/dom.js";
import { notice } from "./lib/states.js";
import { brand } from "./top-bar.js";

export function signIn(wasRefused, proceed) {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const submit = () => {
    token.set(input.value.trim());
    proceed();
  };
  requestAnimationFrame(() => input.focus());
  return h(
    "main.sign-in",
    form(
      ".card",
      submit,
      brand(),
      h("h1", "Sign in"),
      h(
        "p.hint",
        ["Open the link that ", h("code", "serve"), " printed, or paste the token from "],
        [h("code", ".openclaw/memory/token"), " in your workspace."],
      ),
      wasRefused && notice("bad", "The service refused that token."),
      field("Token", input),
      h("button.primary", { type: "submit" }, "Sign in"),
    ),
  );
}
