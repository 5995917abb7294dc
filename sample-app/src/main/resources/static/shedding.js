// Draws what a flood does to a server's clients, without and with load shedding.

import { draw, drawAxis, load, x } from "./charts.js";

const HEIGHT = 56;
const FLOOD = [10, 30];
const OUTCOMES = ["answered", "late", "shed"];

const sent = second => second.answered + second.late + second.shed;
const sum = (seconds, count) => seconds.reduce((total, second) => total + count(second), 0);

// Rounded down, so that 100% means all.
const share = seconds => `${Math.floor(100 * sum(seconds, second => second.answered) / sum(seconds, sent))}%`;

function plot(svg, seconds) {
  const scale = HEIGHT / Math.max(...seconds.map(sent));
  drawAxis(svg, HEIGHT);
  draw(svg, "line", { class: "grid", x2: "100%", y1: HEIGHT, y2: HEIGHT });
  seconds.forEach((second, i) => {
    let y = HEIGHT;
    for (const outcome of OUTCOMES.filter(outcome => second[outcome] > 0)) {
      const height = second[outcome] * scale;
      y -= height;
      draw(svg, "rect", { class: outcome, x: x(i * 1000 + 100), width: x(800), y, height });
    }
  });
}

function inWords(seconds) {
  const parts = { Before: seconds.slice(0, FLOOD[0]), During: seconds.slice(...FLOOD), After: seconds.slice(FLOOD[1]) };
  return Object.entries(parts)
    .filter(([, part]) => sum(part, sent) > 0)
    .map(([when, part]) => `${when} the flood: ${OUTCOMES.map(name => `${sum(part, second => second[name])} ${name}`).join(", ")}.`)
    .join(" ");
}

function section(title, flood) {
  const card = document.querySelector("#flood").content.cloneNode(true);
  card.querySelector("h3").textContent = title;
  for (const figure of card.querySelectorAll("figure")) {
    const seconds = flood[figure.dataset.clients];
    figure.querySelector("b").textContent = share(seconds.slice(...FLOOD));
    figure.querySelector("svg").setAttribute("aria-label", inWords(seconds));
    plot(figure.querySelector("svg"), seconds);
  }
  return card;
}

const { data, problem } = await load("playground/shedding");
const floods = document.querySelector("#floods");
if (problem) {
  floods.textContent = `${problem} Reload the page to try again.`;
} else {
  floods.replaceChildren(section("Without shedding", data.without), section("With shedding", data.with));
}
