// Forgetting cannot be undone, so the dry run is always shown first.

import { ask, post } from "../lib/api.js";
import { fill, h, written } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { dialog } from "../lib/parts.js";
import { attempt, load, notice } from "../lib/states.js";

const PLURALS = { summary: "summaries", activity: "activities" };

export function forget(id, text, done) {
  const subject = h("ul.lines", h("li", written("p", text)));
  confirm("Forget this?", subject, (dry_run) => ask("forget", { id, dry_run }), done);
}

export function forgetPerson(name, person, done) {
  const subject = h(
    "p",
    "All that ",
    h("strong", h("bdi", name)),
    " has said goes, in direct chats and in rooms, for every agent.",
  );
  confirm(
    "Forget this person?",
    subject,
    (dry_run) => post("memory/v1/forget", { person, dry_run }),
    done,
  );
}

function confirm(title, subject, erase, done) {
  const report = h("div.report");
  const problem = h("div");
  const cancel = h("button", { autofocus: true, onclick: () => box.close() }, "Cancel");
  const proceed = h(
    "button.danger.primary",
    { disabled: true, onclick: () => attempt(proceed, problem, run) },
    "Forget for good",
  );
  const box = dialog(
    ".confirm",
    title,
    h("div.body", subject, report, problem),
    h("footer.actions", cancel, proceed),
  );

  async function run() {
    const erased = await erase(false);
    if (!box.open) return done();
    box.addEventListener("close", done);
    subject.remove();
    proceed.remove();
    box.querySelector("h2").textContent = "Forgotten";
    fill(report, outcome(erased, "Erased from every file:", "Still held:"));
    cancel.textContent = "Done";
    cancel.focus();
  }

  load(
    report,
    () => erase(true),
    (planned) => {
      proceed.disabled = false;
      return [
        outcome(planned, "A dry run shows that this would erase:", "It would stay in:"),
        h("p.hint", "This cannot be undone."),
      ];
    },
  );
}

function outcome({ erased, remaining }, gone, left) {
  const counts = Object.entries(erased).map(([kind, count]) =>
    h("li", counted(count, kind, PLURALS[kind])),
  );
  return [
    h("p", { role: "status" }, gone),
    h("ul.counts", counts.length ? counts : h("li", "Nothing")),
    remaining.length &&
      notice(
        "warn",
        h("strong", left),
        h(
          "ul",
          remaining.map((place) => h("li", place)),
        ),
      ),
  ];
}
