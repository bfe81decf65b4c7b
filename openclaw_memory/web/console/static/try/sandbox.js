// A conversation with the throwaway memory, beside what each message would be given.

import { ask } from "../lib/api.js";
import { announce, fill, h, written } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { avatar, badge, keepingFocus, meta } from "../lib/parts.js";
import { attempt, empty, load } from "../lib/states.js";
import { composer } from "./composer.js";
import { givenPanel, placeOf } from "./given.js";
import { tour } from "./tour.js";

export function sandbox() {
  const node = h("div");
  load(node, () => ask("sandbox"), conversation);
  return node;
}

function conversation(turns) {
  const steps = h("div");
  const log = h("div.transcript");
  const problem = h("div.problem");
  const panel = givenPanel();
  const writing = composer(say);
  const restart = h("button.quiet", { onclick: () => attempt(chat, problem, clear) }, "Start over");
  const chat = h(
    "section.card.chat",
    h("header", h("h2", "Conversation"), restart),
    log,
    problem,
    writing.node,
  );

  function select(chosen) {
    keepingFocus(() => {
      const rows = turns.map((turn, place) =>
        h("li", bubble(turn, place, turn === chosen, inspect)),
      );
      fill(steps, tour(turns, { say, select }));
      fill(log, turns.length ? h("ol", rows) : welcome());
    });
    const current = log.querySelector("[aria-pressed=true]");
    if (current) requestAnimationFrame(() => reveal(current, log));
    panel.show(chosen);
  }

  /** On a narrow screen the panel is below the conversation. */
  function inspect(turn) {
    select(turn);
    if (panel.node.offsetTop > chat.offsetTop) panel.node.scrollIntoView();
  }

  async function say(lines) {
    const before = turns.length;
    await attempt(chat, problem, async () => {
      for (const line of lines) {
        turns.push(await ask("sandbox/say", { line }));
        writing.follow(line);
        select(turns.at(-1));
      }
      announce(
        outcomes(turns.at(-1))
          .map((part) => part.textContent)
          .join(". "),
      );
    });
    return turns.length > before;
  }

  async function clear() {
    turns.splice(0, turns.length, ...(await ask("sandbox/clear")));
    select(undefined);
    announce("The sandbox is empty");
  }

  select(turns.at(-1));
  return [steps, h("div.bench", chat, panel.node)];
}

function reveal(item, log) {
  const lowest = item.offsetTop + item.offsetHeight + 8 - log.clientHeight;
  log.scrollTop = Math.min(Math.max(log.scrollTop, lowest), item.offsetTop - 8);
}

function welcome() {
  return empty(
    "try",
    "Nothing said yet",
    "Click the four steps above, or write a message of your own.",
  );
}

function bubble(turn, place, isChosen, select) {
  const { person, room, text, new_session } = turn.line;
  return h(
    "button.turn",
    { "aria-pressed": `${isChosen}`, "data-key": `turn-${place}`, onclick: () => select(turn) },
    avatar(person),
    h(
      "span.stack",
      meta(
        h("strong", person),
        room ? placeOf(turn.line) : "direct chat",
        new_session && "new session",
      ),
      written("span", turn.stored || text),
      h("span.badges", outcomes(turn)),
    ),
  );
}

function outcomes({ given, learned, withheld }) {
  if (!given) return [badge("Command")];
  const recalled = given.context.hits.length;
  return [
    learned.length && badge(`Learned ${counted(learned.length, "fact")}`, "cool"),
    recalled && badge(`Recalled ${counted(recalled, "line")}`, "good"),
    withheld.length && badge([icon("lock"), `Withheld ${withheld.length}`], "warn"),
    !(recalled || learned.length || withheld.length) && badge("Nothing recalled"),
  ].filter(Boolean);
}
