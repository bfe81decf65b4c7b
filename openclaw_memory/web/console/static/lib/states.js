// What a part of the page shows while it loads, when it is empty and when it fails.

import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { icon } from "./icons.js";

const newest = new WeakMap();

/**
 * Fills `slot` with `draw(await get())`. Only the newest call for a slot is drawn.
 * With `quietly`, what it holds stays until then.
 */
export async function load(slot, get, draw, { quietly = false } = {}) {
  const turn = Symbol();
  newest.set(slot, turn);
  slot.ariaBusy = "true";
  if (!quietly)
    fill(slot, h("div.skeleton", { role: "img", "aria-label": "Loading" }, h("i"), h("i"), h("i")));
  try {
    const answer = await get();
    if (newest.get(slot) === turn) fill(slot, draw(answer));
  } catch (error) {
    if (newest.get(slot) === turn)
      fill(
        slot,
        failure(error, () => load(slot, get, draw)),
      );
  }
  if (newest.get(slot) === turn) slot.ariaBusy = null;
}

/** The same for a list that comes in pages: `get(offset)` gives `{items, total}`. */
export function loadList(slot, get, row, nothing, options) {
  const draw = (first) => {
    if (!first.items.length) return nothing;
    const list = h("ul.rows");
    const problem = h("div");
    const more = h("button.more", { onclick: () => attempt(more, problem, next) });
    const add = ({ items, total }) => {
      list.append(...items.map((item) => h("li", row(item))));
      more.hidden = !items.length || list.children.length >= total;
      more.textContent = `Show more (${number(total - list.children.length)} left)`;
    };
    const next = async () => {
      const shown = list.children.length;
      add(await get(shown));
      list.children[shown]?.querySelector("a, button")?.focus();
    };
    add(first);
    return [list, more, problem];
  };
  return load(slot, () => get(0), draw, options);
}

/** Runs what a control started, once at a time, and shows a failure in `problem`. */
export async function attempt(control, problem, work) {
  // Not `disabled`, which would drop the keyboard's focus.
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  fill(problem);
  try {
    await work();
  } catch (error) {
    fill(problem, notice("bad", error.message));
  } finally {
    control.ariaBusy = null;
  }
}

export function notice(tone, ...content) {
  return h(`div.notice.${tone}`, { role: "alert" }, icon("alert"), h("div", content));
}

export function empty(name, title, ...content) {
  return h("div.empty", icon(name), h("strong", title), content.map(paragraph));
}

function failure(error, onclick) {
  const again = h("button", { onclick }, "Try again");
  const node = empty("alert", "That could not be loaded", error.message, again);
  node.role = "alert";
  return node;
}

function paragraph(part) {
  return part instanceof Node ? part : h("p", part);
}
