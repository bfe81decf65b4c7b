// Four messages that show remembering and the privacy rule.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

const STEPS = [
  {
    title: "Ana tells the bot",
    about: "In her direct chat",
    line: { person: "Ana", text: "I'm vegetarian. The spare key is under the blue flowerpot." },
  },
  {
    title: "It remembers",
    about: "In a new session",
    line: { person: "Ana", text: "Where did I leave the spare key?", new_session: true },
  },
  {
    title: "Ben is not told",
    about: "In his direct chat",
    line: { person: "Ben", text: "Where does Ana keep her spare key?" },
  },
  {
    title: "Nor is a room",
    about: "Even if Ana asks",
    line: { person: "Ana", room: "family", text: "Remind me, where is my spare key?" },
  },
];

/** A step that is clicked early first takes those before it, which it depends on. */
export function tour(turns, { say, select }) {
  const taken = STEPS.map(({ line }) => turns.find((turn) => turn.line.text === line.text));
  const steps = STEPS.map(({ title, about }, place) => {
    const owed = STEPS.slice(0, place + 1).filter((_, earlier) => !taken[earlier]);
    const onclick = () => (taken[place] ? select(taken[place]) : say(owed.map(({ line }) => line)));
    const state = taken[place] ? ".done" : taken.indexOf(undefined) === place ? ".next" : "";
    const mark = h("span.mark", taken[place] ? icon("check") : `${place + 1}`);
    const words = h("span", h("strong", title), h("span.hint", about));
    return h("li", h(`button.step${state}`, { onclick, "data-key": `step-${place}` }, mark, words));
  });
  return h("ol.tour", { "aria-label": "A tour in four steps" }, steps);
}
