// Calls the sample's endpoints, and lists what the limiter answers.
// To add an endpoint, add a button with a data-path to #endpoints in index.html.

const RECENT = 8;
const OUTCOMES = { 200: "Admitted", 403: "Wrong password", 429: "Refused" };
const UNITS = [["days", 86_400], ["h", 3600], ["min", 60]];

const calls = document.querySelector("#calls");

function inWords(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.ceil(seconds / size)} ${unit}`;
}

function tick() {
  for (const timer of document.querySelectorAll("[data-end]")) {
    const left = Math.ceil((timer.dataset.end - Date.now()) / 1000);
    timer.textContent = left > 0 ? `Retry in ${inWords(left)}` : "Retry now";
    if (left <= 0) {
      delete timer.dataset.end;
    }
  }
}

function addRow(request) {
  const row = document.querySelector("#call").content.firstElementChild.cloneNode(true);
  row.querySelector(".request").textContent = request;
  calls.prepend(row);
  row.querySelector("details").open = true;
  calls.querySelectorAll(`li:nth-child(n + ${RECENT + 1}):not(.pending)`).forEach(old => old.remove());
  return row;
}

function showHeaders(row, { status, headers }) {
  row.dataset.status = row.querySelector(".status").textContent = status;
  row.querySelector("pre").textContent = [...headers]
    .filter(([name]) => /ratelimit|retry-after/.test(name))
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n") || "The answer has no rate limit headers.";
}

// The button counts down too, because newer calls push the row off the list.
function countDown(row, button, seconds) {
  for (const place of [row, button]) {
    place.querySelector("[role=timer]").dataset.end = Date.now() + seconds * 1000;
  }
  tick();
}

async function call(button) {
  const { path, method = "GET" } = button.dataset;
  const row = addRow(`${method} ${path.split("?")[0]}`);
  const start = performance.now();
  let outcome;
  button.querySelector("[role=timer]:not([data-end])")?.replaceChildren();
  try {
    const response = await fetch(path, { method, cache: "no-store" });
    showHeaders(row, response);
    if (response.headers.has("Retry-After")) {
      countDown(row, button, response.headers.get("Retry-After"));
    }
    await response.text(); // A streamed call lasts until its body ends.
    outcome = OUTCOMES[response.status] ?? "Answered";
  } catch {
    outcome = row.dataset.status ? "Cut off" : "No answer";
    row.querySelector(".status").textContent = row.dataset.status ?? "–";
  }
  row.querySelector(".outcome").textContent = `${outcome}, ${Math.round(performance.now() - start)} ms`;
  row.classList.remove("pending");
}

for (const button of document.querySelectorAll("#endpoints button")) {
  button.insertAdjacentHTML("afterbegin", '<span role="timer"></span>');
  button.addEventListener("click", () => call(button));
}
setInterval(tick, 200);
