// Four steps that show remembering and the privacy rule.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

const STEPS = [
  {
    title: "Ana tells the bot",
    about: "In her direct chat",
    lines: [
      { person: "Ana", text: "The key is under the blue flowerpot." },
      { person: "Ana", text: "I'm vegetarian." },
    ],
  },
  {
    title: "It remembers",
    about: "In a new session",
    lines: [{ person: "Ana", text: "Where did I leave the key?", new_session: true }],
  },
  {
    title: "Ben is not told",
    about: "In his direct chat",
    lines: [{ person: "Ben", text: "Where did Ana leave the key?" }],
  },
  {
    title: "Nor is a room",
    about: "Even if Ana asks",
    lines: [{ person: "Ana", room: "family", text: "Remind me, where is my key?" }],
  },
];

/** A step that is clicked early first takes those before it, which it depends on. */
export function tour(turns, { say, select }) {
  const turnOf = (line) => turns.find((turn) => turn.line.text === line.text);
  const taken = STEPS.map(({ lines }) => turnOf(lines.at(-1)));
  const steps = STEPS.map(({ title, about }, place) => {
    const due = STEPS.slice(0, place + 1).flatMap(({ lines }) => lines);
    const owed = due.filter((line) => !turnOf(line));
    const onclick = () => (taken[place] ? select(taken[place]) : say(owed));
    const state = taken[place] ? ".done" : taken.indexOf(undefined) === place ? ".next" : "";
    const mark = h("span.mark", taken[place] ? icon("check") : `${place + 1}`);
    const words = h("span", h("strong", title), h("span.hint", about));
    return h("li", h(`button.step${state}`, { onclick, "data-key": `step-${place}` }, mark, words));
  });
  return h("ol.tour", { "aria-label": "A tour in four steps" }, steps);
}
