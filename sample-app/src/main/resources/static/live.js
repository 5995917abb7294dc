// Calls the sample's endpoints, and lists what the limiter answers.
// To add an endpoint, add a button with a data-path to #endpoints in index.html.

import { showAnswer, showEnd, showPress } from "./buttons.js";

const RECENT = 8;
const OUTCOMES = { 200: "Admitted", 429: "Refused", 502: "Failed" };

const calls = document.querySelector("#calls");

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

async function call(button) {
  const { path, method = "GET" } = button.dataset;
  const row = addRow(`${method} ${path.split("?")[0]}`);
  const press = showPress(button);
  const start = performance.now();
  let outcome;
  try {
    const response = await fetch(path, { method, cache: "no-store" });
    showHeaders(row, response);
    showAnswer(press, response);
    outcome = OUTCOMES[response.status] ?? "Answered";
    row.querySelector(".outcome").textContent = response.ok && "stream" in button.dataset ? "Streaming" : outcome;
    await response.text(); // A streamed call lasts until its body ends.
  } catch {
    outcome = row.dataset.status ? "Cut off" : "No answer";
    row.querySelector(".status").textContent = row.dataset.status ?? "–";
  }
  showEnd(press);
  row.querySelector(".outcome").textContent = `${outcome}, ${Math.round(performance.now() - start)} ms`;
  row.classList.remove("pending");
}

for (const button of document.querySelectorAll("#endpoints button")) {
  button.insertAdjacentHTML("afterbegin", '<span class="result"></span>');
  button.addEventListener("click", () => call(button));
}
