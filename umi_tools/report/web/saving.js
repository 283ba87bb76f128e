// Talking to the server. A tab keeps its name over a reload, so that its Undo finds its own steps.
sessionStorage.tab ??= crypto.randomUUID();
let unanswered = 0;
let saving = Promise.resolve();

async function ask(address, body) {
  const headers = { "X-Tab": sessionStorage.tab, "Content-Type": "application/json" };
  // With keepalive, a decision is still sent if the tab closes.
  const response = await fetch(address, body ? { method: "POST", headers, body: JSON.stringify(body), keepalive: true } : { headers });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response.json();
}

// In order, and never behind a video. `action` gives the words that say what was saved.
function inTurn(action, subject) {
  unanswered += 1;
  byId("saved").textContent = "Saving…";
  saving = saving.then(action).then((words) => {
    byId("saved").textContent = words;
    byId("error").textContent = "";
  }, (error) => {
    byId("saved").textContent = "";
    byId("error").textContent = `Not saved, for ${subject}: ${error.message}`;
  }).finally(() => { unanswered -= 1; });
}

addEventListener("beforeunload", (event) => { if (unanswered > 1) event.preventDefault(); });
