// Calls the sample's endpoints, and shows what the limiter answers.

const status = document.querySelector("#status");
const headers = document.querySelector("#headers");
const countdown = document.querySelector("#countdown");
let timer;

function countDown(seconds) {
  const end = performance.now() + seconds * 1000;
  const tick = () => {
    const left = Math.ceil((end - performance.now()) / 1000);
    countdown.textContent = left > 0 ? `Retry in ${left} s` : "Retry now";
    timer = left > 0 ? setTimeout(tick, 200) : undefined;
  };
  tick();
}

async function call({ path, method = "GET" }) {
  const start = performance.now();
  const response = await fetch(path, { method, cache: "no-store" }).catch(() => null);
  clearTimeout(timer);
  countdown.textContent = "";
  status.textContent = `${response?.status ?? "No answer"} for ${method} ${path}, in ${Math.round(performance.now() - start)} ms.`;
  status.classList.toggle("refused", !response || response.status === 429);
  headers.textContent = [...(response?.headers ?? [])]
    .filter(([name]) => /ratelimit|retry-after/.test(name))
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");
  if (response?.headers.has("Retry-After")) {
    countDown(response.headers.get("Retry-After"));
  }
}

document.querySelectorAll("#endpoints button").forEach(button => button.addEventListener("click", () => call(button.dataset)));
