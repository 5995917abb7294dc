// Draws what each algorithm does with the chosen traffic.

const SPAN = 40_000;
const PERIOD = 10_000;
const BASELINE = 62;
const COLUMN = 500;

const ALGORITHMS = {
  "fixed-window": ["Fixed window", "Simple, but up to twice the limit passes around a boundary."],
  "sliding-window-log": ["Sliding window log", "Never over the limit in any period. Remembers each request."],
  "sliding-window-counter": ["Sliding window counter", "Close to the log, with two numbers for each client."],
  "token-bucket": ["Token bucket", "A burst at once, then the steady rate. The default."],
  "leaky-bucket": ["Leaky bucket", "Holds requests, and lets them out evenly spaced."],
};

const form = document.querySelector("#settings");
const problem = document.querySelector("#problem");
let latest = 0;

const x = millis => `${100 * millis / SPAN}%`;

function draw(svg, shape, attributes) {
  const element = document.createElementNS(svg.namespaceURI, shape);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  svg.append(element);
}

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
  draw(svg, "rect", { class: "busiest", x: x(timeline.busiestFrom), width: x(PERIOD), height: 96 });
  for (let time = 0; time <= SPAN; time += PERIOD) {
    draw(svg, "line", { class: "grid", x1: x(time), x2: x(time), y2: 96 });
  }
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

async function refresh() {
  const ticket = ++latest;
  if (!form.checkValidity()) {
    problem.textContent = "The limit and the burst must be whole numbers from 1 to 30.";
    return;
  }
  const settings = new URLSearchParams(new FormData(form));
  const timelines = await fetch(`playground?${settings}`).then(response => response.ok ? response.json() : null, () => null);
  if (ticket === latest) {
    problem.textContent = timelines ? "" : "The server did not answer.";
    document.querySelector("#timelines").replaceChildren(...(timelines ?? []).map(each => section(each, settings.get("limit"))));
  }
}

form.addEventListener("input", refresh);
form.addEventListener("submit", event => event.preventDefault());
refresh();
