// What the charts have in common: they load their data, and draw it on an axis of 40 seconds.

const SPAN = 40_000;
const STEP = 10_000;

export const x = millis => `${100 * millis / SPAN}%`;

export function draw(svg, shape, attributes) {
  const element = document.createElementNS(svg.namespaceURI, shape);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  return svg.appendChild(element);
}

export function drawAxis(svg, height) {
  for (let time = 0; time <= SPAN; time += STEP) {
    draw(svg, "line", { class: "grid", x1: x(time), x2: x(time), y2: height });
    draw(svg, "text", { x: x(time), y: height + 14 }).textContent = `${time / 1000} s`;
  }
}

export async function load(url) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(15_000) });
    return response.ok ? { data: await response.json() } : { problem: `The server answered with status ${response.status}.` };
  } catch {
    return { problem: "The server did not answer." };
  }
}
