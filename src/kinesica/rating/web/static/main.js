// The page keeps no votes of its own: it shows whatever state the server last acknowledged.
import { Player } from "./player.js";
import { showResults } from "./results.js";

const $ = (id) => document.getElementById(id);
const player = new Player($("duel"));
const answers = [...$("answers").children];
let state = null, reviewing = false, example = 0, busy = false;
let rater = rememberRater(new URLSearchParams(location.search).get("rater"));

// A cookie, unlike local storage, outlives a change of port.
function rememberRater(name) {
  const known = document.cookie.match(/(?:^|; )kinesica-rater=([^;]+)/)?.[1];
  const chosen = name?.trim() || decodeURIComponent(known ?? "")
    || `rater-${Math.random().toString(36).slice(2, 8)}`;
  document.cookie = `kinesica-rater=${encodeURIComponent(chosen)}; max-age=31536000; samesite=lax`;
  return $("rater").value = chosen;
}

// Every call is safe to repeat, so it is repeated until the server is back.
async function call(route, body = {}) {
  for (;;) {
    let response, reply;
    try {
      response = await fetch(`api/${route}`, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ rater, ...body }),
      });
      reply = await response.text();
    } catch {
      warn("The server is not answering. Earlier votes are safe, and this page keeps trying.");
      await new Promise((resume) => setTimeout(resume, 1000));
      continue;
    }
    if (response.ok) {
      warn("");
      return JSON.parse(reply);
    }
    const explained = response.headers.get("Content-Type") === "application/json";
    throw new Error(explained ? JSON.parse(reply).error : `The server answered ${response.status}.`);
  }
}

function warn(message) {
  $("trouble").textContent = message;
  $("trouble").hidden = !message;
}

// One action at a time, so that a second press cannot land on a duel that nobody has seen.
async function act(action) {
  if (busy) return;
  setBusy(true);
  await action().catch((error) => warn(error.message));
  setBusy(false);
}

function setBusy(now) {
  busy = now;
  document.body.ariaBusy = now;
  for (const button of answers) {
    button.disabled = now;
    if (!now) button.classList.remove("chosen");
  }
}

async function advance(route, body) {
  state = await call(route, body);
  await render(!state.duel);
}

async function render(review) {
  const results = review ? await call("results", { example }) : null;
  const { duel, done, total, last, tunes } = state;
  reviewing = review;
  document.body.className = review ? "reviewing" : duel.kind;
  const phase = duel?.kind === "blind" ? "Blind test" : "Duel";
  $("count").textContent = duel ? `${phase} ${done + 1} of ${total}` : "Finished";
  $("progress").value = done / total;
  [$("question").textContent, $("hint").textContent] = wording();
  $("toggle").hidden = !duel;
  $("toggle").firstChild.textContent = review ? "Back to voting" : tunes ? "Before and after" : "Results";
  $("answers").hidden = review;
  $("results").hidden = !review;
  $("another").hidden = !results?.example;
  $("replay").hidden = $("closer").hidden = review && !results.example;
  $("undo").hidden = review && Boolean(duel);
  $("undo").disabled = !last;
  $("save").textContent = tunes ? "Save the tuned model" : "Save the ranking";
  $("saved").textContent = "";
  if (review) showResults(results);
  player.show(review ? results.example : duel);
}

function wording() {
  const { duel } = state;
  if (!duel) return ["Thank you, that was the last one", "Your votes and the result are saved."];
  if (reviewing) return ["The result so far", "Looking at it does not affect the votes."];
  if (duel.kind === "check") {
    const side = duel.expected === "first" ? "Left" : "Right";
    return [`Attention check: choose ${side}`, "This one is not a vote."];
  }
  return ["Whose gestures do you prefer?", duel.kind === "blind"
    ? "New speech. Only one figure is tuned."
    : "Drag to turn the figures."];
}

for (const button of answers) {
  button.onclick = (event) => {
    if (event.detail > 1) return; // the second half of a double click
    act(() => {
      button.classList.add("chosen");
      return advance("vote", { duel: state.duel.id, answer: button.dataset.answer });
    });
  };
}
$("undo").onclick = () => act(() => advance("undo", { duel: state.last }));
$("replay").onclick = () => player.replay();
$("closer").onclick = () => {
  [player.view, $("closer").firstChild.textContent] = player.view === "whole" ? ["close", "Whole"] : ["whole", "Closer"];
};
$("toggle").onclick = () => act(() => render(!reviewing));
$("another").onclick = () => act(() => (example++, render(true)));
$("save").onclick = () => act(async () => {
  $("saved").textContent = `Saved as ${(await call("save")).path}`;
});
$("rater").onchange = ({ target }) => {
  target.blur();
  history.replaceState(null, "", location.pathname);
  rater = rememberRater(target.value);
  act(() => advance("next"));
};

const [left, tie, right] = answers;
const shortcuts = {
  arrowleft: left, 1: left, arrowright: right, 2: right, arrowdown: tie, 3: tie,
  " ": $("replay"), r: $("replay"), u: $("undo"), b: $("toggle"), n: $("another"), c: $("closer"),
};
document.onkeydown = (event) => {
  const button = shortcuts[event.key.toLowerCase()];
  const elsewhere = event.target === $("rater") || event.ctrlKey || event.metaKey || event.altKey;
  if (elsewhere || !button?.offsetParent) return;
  event.preventDefault();
  if (!event.repeat) button.click();
};
// Space means replay, so it must not also press whichever button has the focus.
document.onkeyup = (event) => {
  if (event.key === " " && event.target !== $("rater") && $("replay").offsetParent) event.preventDefault();
};

act(() => advance("next"));
