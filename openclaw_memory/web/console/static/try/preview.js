// What a real person or room would be given, without recording anything.

import { ask } from "../lib/api.js";
import { announce, field, fill, form, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { attempt } from "../lib/states.js";
import { messageBox } from "./composer.js";
import { givenPanel } from "./given.js";

const KINDS = { person: "A person, directly", room: "A room" };

export function preview({ scope = "" }) {
  const [, startKind = "person", startAddress = ""] = scope.match(/^(person|room):(.*)$/s) ?? [];
  const options = Object.entries(KINDS).map(([value, text]) =>
    h("option", { value, selected: value === startKind }, text),
  );
  const kind = h("select", { onchange: () => changeKind("") }, options);
  const typed = { autocomplete: "off", spellcheck: "false" };
  const address = h("input", {
    ...typed,
    required: true,
    list: "addresses",
    placeholder: "telegram:42",
    oninput: suggest,
  });
  const known = h("datalist", { id: "addresses" });
  const sender = h("input", { ...typed, placeholder: "Optional, as telegram:42" });
  const speaker = field("Who is speaking", sender);
  const [text, box] = messageBox("What would they write?", "Preview");
  const problem = h("div");
  const panel = givenPanel();

  function changeKind(value) {
    address.value = value;
    speaker.hidden = kind.value !== "room";
    suggest();
  }

  async function suggest() {
    const { items } = await ask("scopes", { containing: address.value }).catch(() => ({
      items: [],
    }));
    const fitting = items.filter((item) => item.kind === kind.value);
    fill(
      known,
      fitting.map((item) => h("option", { value: item.address }, item.name)),
    );
  }

  async function run() {
    const place = address.value.trim();
    const who = (kind.value === "room" && sender.value.trim()) || null;
    const given = await ask("preview", {
      scope: `${kind.value}:${place}`,
      sender: who,
      text: text.value,
    });
    panel.show({ given, place });
    announce(`Recalled ${counted(given.context.hits.length, "line")}`);
  }

  const fields = [field("The reply goes to", kind), field("Address", address), known, speaker];
  const hint = h("p.hint", "The preview continues their latest session.");
  const asking = form(".body", () => attempt(asking, problem, run), fields, box, hint, problem);
  changeKind(startAddress);
  return h(
    "div.bench",
    h("section.card.asking", h("header", h("h2", "Read-only preview")), asking),
    panel.node,
  );
}
