// Health: the figures, the charts and the jobs, refreshed while the screen is in view.

import { link } from "../lib/address.js";
import { ask } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, number } from "../lib/format.js";
import { heading, keepingFocus, switcher } from "../lib/parts.js";
import { load, notice } from "../lib/states.js";
import { lastingCharts, trafficCharts } from "./charts.js";
import { embeddings, jobs, runButton } from "./upkeep.js";

const SPANS = { hour: "Last hour", day: "Last 24 hours" };
const REFRESH_MS = 30_000;

export function health() {
  const top = h("div");
  const body = h("div.health");
  const node = h("div.screen", top, body);
  const problem = h("div");
  const run = runButton(problem, refresh);
  let span = "hour";

  function refresh() {
    const quietly = body.hasChildNodes();
    return keepingFocus(async () => {
      const wasOnRun = document.activeElement === run;
      await load(body, () => ask("health", { span }), draw, { quietly });
      if (wasOnRun) run.focus({ preventScroll: true });
    });
  }

  function draw(answer) {
    const spans = switcher("Time span", SPANS, span, (span) => link("health", { span }));
    return [
      troubles(answer.health),
      figures(answer),
      section("Traffic", "Counted by this process since it started", spans),
      h("div.charts.traffic", trafficCharts(answer)),
      section("Memory"),
      h("div.charts", lastingCharts(answer), embeddings(answer.embeddings, answer.health.messages)),
      section("Upkeep", null, run),
      problem,
      h("div.card", jobs(answer.jobs)),
    ];
  }

  const timer = setInterval(() => {
    if (!node.isConnected) clearInterval(timer);
    else if (!document.hidden && !body.ariaBusy) refresh();
  }, REFRESH_MS);
  const show = (params) => {
    span = params.span === "day" ? "day" : "hour";
    return refresh();
  };
  fill(top, heading("Health", "Whether memory keeps up, and whether it finds what it holds."));
  return { node, show };
}

function section(title, about, control) {
  return h("div.section", h("div", h("h2", title), about && h("p.hint", about)), control);
}

function troubles({ problems, failures }) {
  const faults = Object.entries(failures).map(([where, count]) => `${where} (${number(count)})`);
  return [
    problems.map((problem) => notice("bad", problem)),
    faults.length &&
      notice(
        "warn",
        `Faults were absorbed in: ${faults.join(", ")}. The service's log has the details.`,
      ),
  ];
}

function figures({ health, series }) {
  const size = series.at(-1).bytes;
  const tile = (name, value, about) =>
    h("div.card", h("dt", name), h("dd", h("strong", value), h("span.hint", about)));
  return h(
    "dl.tiles",
    tile(
      "Messages",
      number(health.messages),
      `${number(health.queued)} queued, ${number(health.dropped)} dropped`,
    ),
    tile("Active facts", number(health.active_facts), "In people and rooms"),
    tile("Replies served", number(health.contexts), `${number(health.degraded)} degraded`),
    tile("On disk", size == null ? "–" : bytes(size), "Journal and views"),
  );
}
