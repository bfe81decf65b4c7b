// What Browse shows beside the directory: a search, one person or room, or everyone's facts.

import { go, link } from "../lib/address.js";
import { ask } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, when } from "../lib/format.js";
import { avatar, badge, meta, switcher } from "../lib/parts.js";
import { empty, load, loadList } from "../lib/states.js";
import { forgetPerson } from "./forget.js";
import { factRow, hitRow, messageRow } from "./rows.js";

const SHELVES = { active: "Facts", messages: "Messages", staged: "Staging", past: "Past" };
const NOTHING = {
  active: [
    "browse",
    "No facts yet",
    "When someone states a preference, a decision or something about themselves, it appears here.",
  ],
  messages: ["try", "No messages", "Nothing that was said here is stored."],
  staged: [
    "staging",
    "Nothing waits for review",
    "Hypotheses, and facts proposed for a librarian, wait here. The bot sees none of them until you promote it.",
  ],
  past: [
    "browse",
    "No past facts",
    "Facts that were replaced, finished or archived are kept here.",
  ],
};

/** `changed` is called after anything was edited or forgotten. */
export function showPane(pane, { scope, shelf, search }, changed, quietly) {
  if (search)
    return load(
      pane,
      () => ask("search", { text: search }),
      (hits) => results(search, hits, changed),
      { quietly },
    );
  if (scope) {
    const known = Object.hasOwn(SHELVES, shelf) ? shelf : "active";
    const get = () => Promise.all([ask("scope", { scope }), shelved(scope, known, changed)]);
    return load(pane, get, ([found, list]) => [profile(found, known, changed), list], { quietly });
  }
  const isStaging = shelf === "staged";
  const header = isStaging
    ? title("Staging", "Waiting for your review, from every person and room")
    : title("All facts", "From every person and room, the newest first");
  return load(
    pane,
    () => shelved(null, isStaging ? shelf : "active", changed),
    (list) => [header, list],
    { quietly },
  );
}

async function shelved(scope, shelf, changed) {
  const list = h("div");
  const [get, row] =
    shelf === "messages"
      ? [(offset) => ask("messages", { scope, offset }), (message) => messageRow(message, changed)]
      : [
          (offset) => ask("facts", { scope, shelf, offset }),
          (fact) => factRow(fact, !scope, changed),
        ];
  await loadList(list, get, row, empty(...NOTHING[shelf]));
  return list;
}

function title(text, about) {
  return h("header", h("div.stack", h("h2", text), h("p.hint", about)));
}

function results(search, hits, changed) {
  const rows = hits.map((hit) => h("li", hitRow(hit, changed)));
  return [
    title(
      h("span", "Results for “", h("bdi", search), "”"),
      "Only you search across people and rooms. The bot never does.",
    ),
    hits.length
      ? h("ul.rows", rows)
      : empty("search", "Nothing matches", "Try other words, or a name or a date."),
  ];
}

function profile({ scope, kind, name, address, is_owner, messages, last_at }, shelf, changed) {
  const forgotten = () => {
    go("browse");
    setTimeout(changed);
  };
  const onclick = () => forgetPerson(name, address, forgotten);
  return h(
    "header",
    avatar(name, kind),
    h(
      "div.stack",
      h("h2", h("bdi", name), is_owner && badge("Owner", "cool")),
      meta(address, counted(messages, "message"), last_at && when(last_at)),
    ),
    h(
      "div.actions",
      kind !== "other" &&
        h("a.button", { href: link("try", { mode: "real", scope }) }, "Preview a reply"),
      kind === "person" && h("button.danger", { onclick }, "Forget person"),
    ),
    switcher("What to list", SHELVES, shelf, (shelf) => link("browse", { scope, shelf })),
  );
}
