// The jobs with their last reports, and how far embedding has come.

import { post } from "../lib/api.js";
import { announce, h } from "../lib/dom.js";
import { counted, label, milliseconds, number, percent, when } from "../lib/format.js";
import { badge, meta, meter } from "../lib/parts.js";
import { attempt, notice } from "../lib/states.js";

const TONES = { ok: "good", failed: "bad" };
const COLUMNS = ["Job", "Last run", "Report", "Next run"];

/** Made once, so that a run under way outlasts the screen's refreshes. */
export function runButton(problem, refresh) {
  const run = async () => {
    await post("memory/v1/heartbeat", { force: true });
    announce("The jobs have run");
    await refresh();
  };
  const title = "Runs every job of every agent, due or not";
  const button = h(
    "button",
    { title, onclick: () => attempt(button, problem, run) },
    "Run all now",
  );
  return button;
}

export function jobs(list) {
  const head = h(
    "tr",
    COLUMNS.map((name) => h("th", { scope: "col" }, name)),
  );
  return h("table.jobs", h("thead", head), h("tbody", list.map(job)));
}

function job({ name, schedule, last, next_run }) {
  const next = !next_run ? "Off" : new Date(next_run) <= Date.now() ? "Due now" : when(next_run);
  const outcome =
    last && badge(last.status === "ok" ? "OK" : label(last.status), TONES[last.status] ?? "warn");
  const cells = [
    last
      ? h("span.verdict", outcome, meta(when(last.at), milliseconds(last.seconds * 1000)))
      : "Not yet",
    last ? report(last) : "–",
    next,
  ];
  return h(
    "tr",
    h(
      "th",
      { scope: "row" },
      h("span.stack", label(name).replace("Self test", "Self-test"), h("code.hint", schedule)),
    ),
    cells.map((cell, place) => h("td", { "data-label": COLUMNS[place + 1] }, cell)),
  );
}

function report({ counts, error }) {
  const done = Object.entries(counts).filter(([, count]) => count);
  const parts = done.map(([name, count]) => `${label(name).toLowerCase()} ${number(count)}`);
  return error ?? (parts.join(", ") || "Nothing to do");
}

export function embeddings({ model, models = {}, mode, error }, messages) {
  const rows = Object.entries(models).map(([name, count]) => {
    const share = Math.min(count / (messages || 1), 1);
    return h(
      "li",
      h("code", name),
      h("span.figure", percent(share)),
      meter(share),
      h("span.hint", counted(count, "message")),
    );
  });
  const using =
    mode === "hybrid" ? "Recall uses keywords and meaning" : "Recall uses keywords alone";
  const absent = model
    ? `Nothing is embedded with ${model} yet.`
    : "No model is needed. To match by meaning too, add [embeddings] to the config.";
  return h(
    "section.card.chart",
    h("h3", "Embedding coverage"),
    h("p.hint", using),
    error && notice("warn", error),
    rows.length ? h("ul.coverage", rows) : h("p.hint.blank", absent),
  );
}
