// Browse: people and rooms on one side, and what is known of them on the other.

import { go, link } from "../lib/address.js";
import { form, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { heading, keepingFocus } from "../lib/parts.js";
import { directory } from "./directory.js";
import { showPane } from "./panes.js";

export function browse() {
  const query = h("input", {
    type: "search",
    placeholder: "Search everything",
    "aria-label": "Search everything",
  });
  const search = form(
    ".search",
    () => go("browse", { search: query.value.trim() }),
    icon("search"),
    query,
  );
  search.role = "search";
  const people = directory();
  const pane = h("section.card.pane", { tabindex: -1, "aria-label": "Memories" });
  const back = h("a.back", { href: link("browse") }, icon("back"), "People and rooms");
  const split = h("div.split", people.node, h("div.detail", back, pane));
  let current = {};

  const changed = () =>
    keepingFocus(
      () => Promise.all([people.reload(), showPane(pane, current, changed, true)]),
      pane,
    );
  const show = (params) => {
    const staysPut = Boolean(params.scope) && params.scope === current.scope;
    current = params;
    query.value = params.search ?? "";
    split.classList.toggle("opened", Boolean(params.scope || params.shelf || params.search));
    people.mark(params);
    // Otherwise the keyboard would have to pass everyone else in the list first.
    if (document.activeElement.matches(".entry")) pane.focus({ preventScroll: true });
    if (!staysPut) scrollTo(0, 0);
    return showPane(pane, params, changed, staysPut);
  };
  const about = "What the bot knows, and what each thing rests on.";
  return { node: h("div.screen", heading("Browse", about, search), split), show };
}
