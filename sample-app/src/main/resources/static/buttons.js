// Has each button say what became of its last press, because the list of calls may be off the screen.

const SHOWN_FOR = 8000;
const UNITS = [["days", 86_400], ["h", 3600], ["min", 60]];

// The last press of each endpoint. Buttons for the same endpoint share its limit, so only one of them can speak for it.
const latest = new Map();

function inWords(millis) {
  const seconds = Math.ceil(millis / 1000);
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.ceil(seconds / size)} ${unit}`;
}

// Returns the style and the text. What is left of a limit soon changes, so it does not stay for long.
function describe({ retryAt, style, text, until = Infinity }) {
  const now = Date.now();
  if (retryAt !== undefined) {
    return retryAt > now ? ["refused", `Retry in ${inWords(retryAt - now)}`] : ["", "Retry now"];
  }
  return now < until ? [style, text] : ["", ""];
}

function render() {
  for (const result of document.querySelectorAll("#endpoints .result")) {
    const press = [...latest.values()].find(({ button }) => button.contains(result));
    const [style, text] = press ? describe(press) : ["", ""];
    result.dataset.style = style;
    if (result.textContent !== text) {
      result.textContent = text;
    }
  }
}

function say(press, style, text) {
  Object.assign(press, { style, text, until: Date.now() + SHOWN_FOR });
}

export function showPress(button) {
  const press = { button, endpoint: button.dataset.path.split("?")[0], style: "", text: "Waiting" };
  latest.set(press.endpoint, press);
  render();
  return press;
}

export function showAnswer(press, { ok, status, headers }) {
  press.status = status;
  if (ok) {
    // The endpoint's own policy comes after "api".
    const left = headers.get("RateLimit")?.match(/.*;r=(\d+)/)?.[1];
    say(press, "admitted", left ? `Admitted, ${left} left` : "Admitted");
  } else if (status === 429 && "stream" in press.button.dataset && !headers.has("X-RateLimit-Reset")) {
    // Nobody knows when a slot will be free, so Retry-After is only a hint.
    press.needsSlot = true;
    say(press, "refused", "Retry when a stream ends");
  } else if (headers.has("Retry-After")) {
    press.retryAt = Date.now() + headers.get("Retry-After") * 1000;
  } else {
    say(press, "failed", status === 502 ? "Failed, refunded" : `Status ${status}`);
  }
  render();
}

export function showEnd(press) {
  const last = latest.get(press.endpoint);
  if (!press.status) {
    say(press, "failed", "No answer");
  } else if (press.status === 200 && last.needsSlot) {
    last.retryAt = Date.now();
  }
  render();
}

setInterval(render, 200);
