// One fact with its evidence and history, and what the operator can do to it.

import { ask } from "../lib/api.js";
import { announce, field, fill, form, h, written } from "../lib/dom.js";
import { label, moment, percent, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, dialog, keepingFocus, meta } from "../lib/parts.js";
import { attempt, load } from "../lib/states.js";
import { forget } from "./forget.js";

const STEPS = {
  earlier: "Earlier version",
  pin: "Pinned",
  unpin: "Unpinned",
  verify: "Verified",
  promote: "Promoted",
  demote: "Demoted",
  archive: "Archived",
  expire: "Expired",
  retire: "Retired",
  restore: "Restored",
  merge: "Merged",
  superseded: "Replaced",
};

export function standing({ status, reason, pinned, working }) {
  if (isWaiting(status)) return badge(label(status), "warn");
  if (status !== "active") return badge(label(reason ?? status));
  return [pinned && badge([icon("pin"), "Pinned"], "cool"), !working && badge("Recall only")];
}

export function openFact(id, changed) {
  const body = h("div.body", { tabindex: -1 });
  const drawer = dialog(".drawer", "Fact", body);
  let isChanged = false;
  drawer.addEventListener("close", () => isChanged && changed());

  const view = {
    show: (whole) => keepingFocus(() => fill(body, sections(whole, view)), body),
    async save(route, change) {
      const whole = await ask(route, change);
      isChanged = true;
      announce("Saved");
      view.show(whole);
    },
    gone() {
      isChanged = true;
      drawer.close();
    },
  };
  load(
    body,
    () => ask("fact", { id }),
    (whole) => sections(whole, view),
  );
}

function sections(whole, view) {
  const { fact, evidence, history } = whole;
  return [
    statement(whole, view),
    properties(whole),
    h("h3", "Evidence"),
    evidence.length
      ? h("ul.lines", evidence.map(quotation))
      : h("p.hint", `No message: it was written by ${fact.by}.`),
    h("h3", "History"),
    h("ol.timeline", history.map(step)),
  ];
}

function statement(whole, view) {
  const { fact } = whole;
  const problem = h("div");
  const button = (selector, text, key, onclick) =>
    h(`button${selector}`, { onclick, "data-key": key }, text);
  const change = (action, key = action, selector = "") =>
    button(selector, label(action), key, () =>
      attempt(node, problem, () => view.save("fact/change", { id: fact.id, action })),
    );
  const edit = () => {
    fill(node, editor(whole, view));
    node.querySelector("textarea").focus();
  };
  const isActive = fact.status === "active";
  const actions = [
    (isWaiting(fact.status) || (isActive && !fact.working)) &&
      change("promote", "promote", ".primary"),
    fact.status === "archived" && change("restore"),
    (isActive || isWaiting(fact.status)) && button("", "Edit", "edit", edit),
    isActive && [change(fact.pinned ? "unpin" : "pin", "pin"), change("verify")],
    (isActive || isWaiting(fact.status)) && change("archive"),
    button(".danger", "Forget", "forget", () => forget(fact.id, fact.content, view.gone)),
  ];
  const node = h(
    "div.statement",
    written("p", fact.content),
    h("div.badges", standing(fact)),
    h("div.actions", actions),
    problem,
  );
  return node;
}

function editor(whole, view) {
  const { id, content } = whole.fact;
  const text = h("textarea", { rows: 3, required: true, dir: "auto", "data-key": "edit" }, content);
  const problem = h("div");
  const save = () =>
    text.value.trim() === content
      ? view.show(whole)
      : view.save("fact/edit", { id, text: text.value });
  const node = form(
    ".statement",
    () => attempt(node, problem, save),
    field("Wording", text),
    h("span.hint", "The old wording stays in the history. To erase it, forget the fact."),
    h(
      "div.actions",
      h("button.primary", { type: "submit", "data-key": "edit" }, "Save"),
      h("button", { onclick: () => view.show(whole), "data-key": "edit" }, "Cancel"),
    ),
    problem,
  );
  return node;
}

function properties({ fact, scope }) {
  const rows = {
    "Kept for": meta(scope.name, scope.address !== scope.name && scope.address),
    About: scope.kind !== "person" && (fact.speaker ?? fact.subject),
    Kind: label(fact.kind),
    Confidence: percent(fact.confidence),
    Importance: `${fact.importance} of 5`,
    "Last verified": when(fact.last_verified),
    Due: fact.due && moment(fact.due),
    Expires: fact.expires && moment(fact.expires),
    Register: fact.topic,
    Id: h("code", fact.id),
  };
  return h(
    "dl.properties",
    Object.entries(rows).map(([name, value]) => value && [h("dt", name), h("dd", value)]),
  );
}

function quotation({ text, speaker, at }) {
  return h("li", written("p", text), meta(speaker, moment(at)));
}

function step({ at, action, by, text }) {
  return h(
    "li",
    meta(h("strong", STEPS[action] ?? label(action)), `by ${by}`, moment(at)),
    text && written("p", text),
  );
}

function isWaiting(status) {
  return status === "staged" || status === "hypothesis";
}
