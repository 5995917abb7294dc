// Draws what each algorithm does with the chosen traffic.

import { draw, drawAxis, load, x } from "./charts.js";

const PERIOD = 10_000;
const HEIGHT = 96;
const BASELINE = 62;
const COLUMN = 500;

const ALGORITHMS = {
  "fixed-window": ["Fixed window", "Simple, but up to twice the limit passes around a boundary."],
  "sliding-window-log": ["Sliding window log", "Never over the limit in any period. Remembers each request."],
  "sliding-window-counter": ["Sliding window counter", "Close to the log, with two numbers for each client."],
  "token-bucket": ["Token bucket", "A burst at once, then the steady rate. The default."],
  "leaky-bucket": ["Leaky bucket", "Holds requests, and lets them out evenly. Refuses when full, or if one would wait over 10 s (max-wait)."],
};

const form = document.querySelector("#settings");
let latest = 0;

// Marks that would overlap are stacked, closer together where the stack would not fit.
function stack(requests, timeOf, room) {
  const columns = new Map();
  for (const request of requests) {
    const column = Math.floor(timeOf(request) / COLUMN);
    columns.set(column, [...(columns.get(column) ?? []), request]);
  }
  const step = Math.min(7, room / Math.max(1, ...[...columns.values()].map(marks => marks.length - 1)));
  return [...columns].flatMap(([column, marks]) =>
    marks.map((request, i) => ({ request, at: x((column + 0.5) * COLUMN), offset: 6 + i * step })));
}

function plot(svg, timeline) {
  draw(svg, "rect", { class: "busiest", x: x(timeline.busiestFrom), width: x(PERIOD), height: HEIGHT });
  drawAxis(svg, HEIGHT);
  draw(svg, "line", { class: "grid", x2: "100%", y1: BASELINE, y2: BASELINE });

  const ran = timeline.requests.filter(request => request.ran !== null);
  for (const { request, at, offset } of stack(ran, request => request.ran, 52)) {
    const held = request.ran > request.arrived;
    if (held) {
      draw(svg, "line", { class: "wait", x1: x(request.arrived), y1: BASELINE, x2: at, y2: BASELINE - offset - 22 });
    }
    draw(svg, "circle", { class: held ? "held" : "admitted", cx: at, cy: BASELINE - offset - (held ? 22 : 0), r: 3.2 });
  }
  const refused = timeline.requests.filter(request => request.ran === null);
  for (const { at, offset } of stack(refused, request => request.arrived, 24)) {
    draw(svg, "line", { class: "refused", x1: at, x2: at, y1: BASELINE + offset - 2, y2: BASELINE + offset + 3 });
  }
}

function section(timeline, limit) {
  const [title, summary] = ALGORITHMS[timeline.algorithm];
  const row = document.querySelector("#timeline").content.cloneNode(true);
  row.querySelector("h2").textContent = title;
  row.querySelector("p").textContent = summary;
  row.querySelectorAll("dd").forEach(total => total.textContent = timeline[total.dataset.total]);
  row.querySelector("[data-total=busiest]").classList.toggle("over", timeline.busiest > limit);
  row.querySelector("svg").setAttribute("aria-label", `Timeline of the ${title.toLowerCase()}; its totals follow`);
  plot(row.querySelector("svg"), timeline);
  return row;
}

// The style sheet dims the charts while the state is "pending", and hides them while it is "invalid" or "failed".
function show(state, message) {
  document.body.dataset.state = state;
  document.querySelector("#message").textContent = message;
}

async function refresh() {
  const ticket = ++latest;
  const wrong = form.querySelector("input:invalid");
  if (wrong) {
    show("invalid", `The ${wrong.name} must be a whole number from ${wrong.min} to ${wrong.max}.`);
    return;
  }
  show("pending", "Updating…");
  const limit = form.limit.valueAsNumber;
  const burst = form.burst.valueAsNumber;
  const { data: timelines, problem } = await load(`playground?${new URLSearchParams({ shape: form.shape.value, limit, burst })}`);
  if (ticket !== latest) {
    return;
  }
  if (problem) {
    show("failed", problem);
    return;
  }
  document.querySelector("#timelines").replaceChildren(...timelines.map(timeline => section(timeline, limit)));
  show("current", `${timelines[0].requests.length} requests against a limit of ${limit} in 10 s, with a burst of ${burst}.`);
}

form.addEventListener("input", refresh);
document.querySelector("#again").addEventListener("click", refresh);
// After Back, the browser restores the form later than this script runs, and fires no input event.
addEventListener("pageshow", refresh);
