// Changes wait in an outbox until the server has them on its disk. It outlasts a reload, and so does the tab's name.
sessionStorage.tab ??= crypto.randomUUID();
const TYPING_MS = 400;
const RETRY_MS = 3000;
const MOST_KEEPALIVE_CHARACTERS = 15_000;  // Browsers allow 64 kB.
const outbox = JSON.parse(sessionStorage.outbox ?? "[]");
let saving = Promise.resolve();
let timer = null;
let latest = null;
let version = 0;
let trouble = "";
let lastSaved = "";

async function ask(path, content, keepalive = false) {
  const headers = { "X-Tab": sessionStorage.tab, "X-Since": version, "Content-Type": "application/json" };
  const body = JSON.stringify(content);
  const options = body ? { method: "POST", body, keepalive: keepalive && body.length < MOST_KEEPALIVE_CHARACTERS } : {};
  const response = await fetch(path, { headers, ...options });
  if (response.ok) return response.json();
  const message = (await response.json().catch(() => ({}))).error ?? response.statusText;
  throw Object.assign(new Error(message), { isRefusal: response.status < 500 });
}

const fromText = (key, text) => (text === undefined ? null : key.endsWith("_frames") || key === "success" ? JSON.parse(text) : text);

function unsaved(entry, key) {
  const isOwn = ({ folder, step }) => folder === entry.folder && step.id === entry.id && key in step;
  return outbox.flatMap((change) => change.edits).findLast(isOwn)?.step[key];
}

// What stands, with the changes that are on their way.
const valueOf = (entry, key) => unsaved(entry, key) ?? fromText(key, entry.metadata[key]);

function showSaving() {
  try {
    sessionStorage.outbox = JSON.stringify(outbox);
  } catch {
    sessionStorage.removeItem("outbox");  // It is too large to keep, and is sent all the same.
  }
  byId("saved").textContent = trouble ? "" : outbox.length ? "Saving…" : lastSaved;
  byId("error").textContent = trouble && `Not saved: ${trouble} It is tried again, so keep this page open.`;
}

function tell(words) {
  const notice = element("p", "lost", `${words} `, button("Dismiss", () => notice.remove(), "moment"));
  byId("refusals").append(notice);
}

const forTheServer = (changes) => ({ changes: changes.map(({ name, amends, edits }) => ({ name, amends, edits })) });

async function send() {
  while (outbox.length) {
    const [change] = outbox;
    change.isSent = true;
    showSaving();
    const answer = await ask("/changes", forTheServer([change]), true).catch((error) => error);
    if (answer instanceof Error && !answer.isRefusal) {
      trouble = `${change.words}. ${answer instanceof TypeError ? "The server does not answer." : answer.message}`;
      timer = setTimeout(flush, RETRY_MS);
      break;
    }
    outbox.shift();
    const refused = answer.refused?.map(({ why }) => why) ?? [answer.message];
    const share = change.edits.length > 1 ? ` for ${counted(refused.length, "take")}` : "";
    if (refused.length) tell(`Not saved${share}: ${change.words}. ${refused[0]}`);
    trouble = "";
    lastSaved = refused.length ? "" : `Saved ${change.words}.`;
    takeNews(answer.takes ?? [], true);
  }
  showSaving();
}

function flush() {
  clearTimeout(timer);
  saving = saving.then(send);
}

// Changes that follow each other in one `field` are one, to Undo as well. The server merges by what was there before.
function say(entries, said, words, field = null) {
  const baseOf = (entry) => Object.fromEntries(Object.keys(said).map((key) => [key, unsaved(entry, key) ?? fromText(key, entry.said[key])]));
  const goesOn = field && latest?.field === field;
  if (goesOn && !latest.isSent) {
    Object.assign(latest.edits[0].step, said);
    latest.words = words;
  } else {
    const edits = entries.map((entry) => ({ folder: entry.folder, step: { id: entry.id, ...said }, base: baseOf(entry) }));
    latest = { name: crypto.randomUUID(), amends: goesOn ? latest.name : null, edits, words, field };
    outbox.push(latest);
  }
  showSaving();
  clearTimeout(timer);
  if (field) timer = setTimeout(flush, TYPING_MS);
  else flush();
}

function finishTyping() {
  latest = null;
  flush();
}

addEventListener("pagehide", () => {
  if (outbox.length) ask("/changes", forTheServer(outbox), true).catch(() => {});
});
addEventListener("beforeunload", (event) => { if (trouble) event.preventDefault(); });
