// The list of people and rooms.

import { link } from "../lib/address.js";
import { ask } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { avatar } from "../lib/parts.js";
import { loadList } from "../lib/states.js";

const TYPING_MS = 150;

export function directory() {
  let current = "";
  let typing;
  const oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(reload, TYPING_MS);
  };
  const filter = h("input", {
    type: "search",
    placeholder: "Filter by name or id",
    "aria-label": "Filter people and rooms",
    oninput,
  });
  const list = h("div.people");

  function entry(params, picture, name, about, count) {
    const href = link("browse", params);
    return h(
      "a.entry",
      { href, "aria-current": href === current, "data-key": href },
      picture,
      h("span.stack", h("strong", h("bdi", name)), about && h("span.hint", h("bdi", about))),
      count && h("span.hint.figure", { title: "Messages" }, number(count)),
    );
  }

  function reload(quietly = true) {
    const containing = filter.value.trim();
    const row = ({ scope, kind, name, address, messages }) =>
      entry({ scope }, avatar(name, kind), name, address, messages);
    const nobody = h(
      "p.hint.nobody",
      containing
        ? "Nobody matches that."
        : [
            "Nobody has written yet. Connect a bot, or bring in old chats with ",
            h("code", "openclaw-memory import"),
            ".",
          ],
    );
    return loadList(list, (offset) => ask("scopes", { containing, offset }), row, nobody, {
      quietly,
    });
  }

  function mark({ scope, shelf, search }) {
    const everyone = { shelf: shelf === "staged" ? shelf : "active" };
    current = search ? "" : link("browse", scope ? { scope } : everyone);
    for (const item of node.querySelectorAll("a")) {
      item.ariaCurrent = item.getAttribute("href") === current ? "true" : null;
    }
  }

  const node = h(
    "nav.directory",
    { "aria-label": "People and rooms" },
    entry({ shelf: "active" }, avatar("", "browse"), "All facts"),
    entry({ shelf: "staged" }, avatar("", "staging"), "Staging"),
    h("h2", "People and rooms"),
    filter,
    list,
  );
  reload(false);
  return { node, mark, reload };
}
