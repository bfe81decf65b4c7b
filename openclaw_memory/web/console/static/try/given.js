// The panel that shows what the bot would be given, what it costs, and why.

import { fill, h, written } from "../lib/dom.js";
import { counted, label, milliseconds, number, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, meta } from "../lib/parts.js";
import { reasons } from "../lib/reasons.js";
import { empty, notice } from "../lib/states.js";

const PARTS = { recall: "Recall", boot: "Boot", recent: "Recent turns" };
const RULES = {
  owner:
    "The owner's direct chat sees their own memory, their own words in rooms, and the workspace's files.",
  person: "A direct chat sees that person's memory, and their own words in rooms.",
  room: "A room sees what was said in that room, whoever is asking.",
  session: 'This agent has isolation = "session", so a chat sees only its current session.',
};

export function placeOf({ person, room }) {
  return room ? `#${room}` : `${person}'s direct chat`;
}

/** `show` takes a sandbox turn, or `{given, place}` for someone real. */
export function givenPanel() {
  const node = h("section.card.given", { "aria-label": "What the bot is given" });
  const show = (turn) => {
    const given = turn?.given;
    const figures =
      given && meta(turn.place ?? placeOf(turn.line), milliseconds(given.milliseconds));
    const body = given ? explained(turn) : turn ? answered(turn) : waiting();
    fill(node, h("header", h("h2", "What the bot is given"), figures), h("div.body", body));
  };
  show();
  return { node, show };
}

function waiting() {
  const about =
    "Before each reply: its boot files, what it knows of the speaker, and earlier messages that bear on this one.";
  return empty("browse", "The bot's view appears here", about);
}

function answered({ answer }) {
  return part(
    "Answer",
    "A command is answered directly, and is not recorded.",
    written("pre", answer),
  );
}

function explained({ given, withheld = [], learned = [] }) {
  const { hits, boot, recall, recent, degraded } = given.context;
  const turns = recent.map(({ speaker, text }) => `${speaker}: ${text}`).join("\n");
  return [
    degraded && notice("warn", "The deadline or a fault left something out."),
    cost(given),
    withheld.length && part("Withheld", RULES[given.rule], h("ul.lines", withheld.map(kept))),
    learned.length &&
      part(
        "Learned from this message",
        "Given from the next message on.",
        h("ul.lines", learned.map(fact)),
      ),
    part(
      "Recall",
      hits.length
        ? `Goes beside the message. Its budget is ${counted(given.budget, "token")}.`
        : "Empty: nothing that this chat may see bears on the message.",
      hits.length && h("ul.lines", hits.map(line)),
      recall && h("details", h("summary", "The exact text"), h("pre", recall)),
    ),
    part(
      "Boot",
      boot ? "Goes in the system prompt." : "Empty: no boot file or standing fact for this chat.",
      boot && block(boot),
    ),
    part(
      "Recent turns",
      turns ? "The session so far." : "Empty: the session starts here.",
      turns && block(turns),
    ),
  ];
}

function cost({ tokens }) {
  const names = Object.keys(PARTS);
  const total = names.reduce((sum, name) => sum + tokens[name], 0);
  const key = names.map((name) =>
    h(`li.${name}`, `${PARTS[name]} `, h("strong", number(tokens[name]))),
  );
  const shares = names.map(
    (name) => tokens[name] && h(`i.${name}`, { style: { flexGrow: tokens[name] } }),
  );
  return h(
    "div.cost",
    h("p", h("strong", number(total)), " tokens, estimated"),
    h("ul.key", key),
    h("div.shares", shares),
  );
}

function part(title, about, ...content) {
  return h("section.part", h("h3", title), h("p.hint", about), content);
}

function block(text) {
  return h("pre", { tabindex: 0 }, text);
}

function line(hit, place) {
  const source = hit.kind === "note" ? hit.source : hit.speaker;
  const details = meta(label(hit.kind), source, hit.at && when(hit.at), h("code", hit.id));
  return h("li.good", written("p", hit.text), details, reasons(hit, place === 0));
}

function kept({ text, speaker, room }) {
  const where = `Said in ${placeOf({ person: speaker, room })}`;
  return h(
    "li.warn",
    written("p", text),
    h("span.verdict", badge([icon("lock"), "Not given to the bot"], "warn"), meta(where)),
  );
}

function fact(text) {
  return h("li.cool", written("p", text));
}
