// One fact, message or search result in a list.

import { link } from "../lib/address.js";
import { h, written } from "../lib/dom.js";
import { counted, label, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { avatar, badge, meta } from "../lib/parts.js";
import { reasons } from "../lib/reasons.js";
import { openFact, standing } from "./fact.js";
import { forget } from "./forget.js";

export function factRow(fact, withPlace, changed) {
  const { scope } = fact;
  const sources = fact.evidence.length;
  const details = meta(
    scope.kind !== "person" && (fact.speaker ?? fact.subject),
    withPlace && placeName(scope),
    label(fact.kind),
    sources > 1 && counted(sources, "source"),
    when(fact.updated),
  );
  return h(
    "button.row",
    { onclick: () => openFact(fact.id, changed), "data-key": fact.id },
    h("span.stack", written("span", fact.content), details),
    h("span.badges", standing(fact)),
  );
}

export function messageRow(message, changed) {
  const isBot = message.role !== "user";
  const { speaker, at, edited_at, quoted, text } = message;
  const details = meta(
    h("strong", isBot ? "Bot" : speaker),
    when(at),
    edited_at && "edited",
    quoted && "forwarded",
  );
  return h(
    "div.row",
    avatar(speaker, isBot ? "other" : "person"),
    h("div.stack", details, written("p", text)),
    forgetButton(message, changed),
  );
}

export function hitRow(hit, changed) {
  const { scope, kind, speaker, at } = hit;
  const place = scope
    ? h("a", { href: link("browse", { scope: scope.scope }) }, placeName(scope))
    : hit.source;
  const open = h(
    "button.quiet",
    { onclick: () => openFact(hit.id, changed), "data-key": hit.id },
    "Open",
  );
  const details = meta(
    badge(label(kind), kind === "fact" ? "cool" : "plain"),
    speaker !== scope?.name && speaker,
    place,
    at && when(at),
  );
  return h(
    "div.row",
    h("div.stack", written("p", hit.text), details, reasons(hit, false)),
    scope && (kind === "fact" ? open : forgetButton(hit, changed)),
  );
}

function placeName({ kind, name }) {
  return kind === "room" ? `#${name}` : name;
}

function forgetButton({ id, text }, changed) {
  const onclick = () => forget(id, text, changed);
  return h(
    "button.quiet.square",
    { onclick, title: "Forget", "aria-label": "Forget" },
    icon("trash"),
  );
}
