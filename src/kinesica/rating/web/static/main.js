// The page keeps no votes of its own: it shows whatever state the server last acknowledged.
import { Marks } from "./marks.js";
import { Player } from "./player.js";
import { arrive, rater, rename, switchTo } from "./rater.js";
import { showResults, showSaved, standing } from "./results.js";
import { call, prepareNext, warn } from "./server.js";

const UNDO_PAUSE = 600; // milliseconds within which another press is taken for part of the first
const TIPS = ["Press Dislike at a gesture that bothers you.", "Drag to turn the figures."];
const $ = (id) => document.getElementById(id);
const answers = [...$("answers").children], dislikes = [...document.querySelectorAll(".dislike")];
const player = new Player($("duel"), enable), marks = new Marks($("duel"), enable);
let state = null, reviewing = false, example = 0, busy = false, undoneAt = -Infinity;

// Only once the clip plays, so that the server sends its sound first.
player.audio.addEventListener("playing", () => state.duel && prepareNext());

const ask = (route, body) => call(route, { rater: rater.id, ...body });

// One action at a time.
async function act(action) {
  if (busy) return;
  busy = true;
  enable();
  await action().catch((error) => warn(error.message));
  busy = false;
  for (const button of answers) button.classList.remove("chosen");
  enable();
}

// A duel takes an answer only once it has been seen to play, so no stray press can answer it.
function enable() {
  const open = !busy && player.status === "seen";
  for (const button of [...answers, ...dislikes]) button.disabled = !open;
  document.body.ariaBusy = busy || (!reviewing && player.status === "starting");
  $("silent").hidden = player.status !== "failed";
  $("undo").disabled = !(state?.last || marks.list.length);
  $("undo").firstChild.textContent = marks.list.length ? "Undo mark" : "Undo";
}

async function show(next, notice = next.notice) {
  state = next;
  marks.show(state.duel, state.marks);
  await render(!state.duel);
  if (notice) warn(notice);
}

async function render(review) {
  const results = review ? await ask("results", { example }) : null;
  const { duel, done, total, last, tunes, previews, failed } = state;
  reviewing = review;
  document.body.className = review ? "reviewing" : duel.kind;
  const phase = duel?.kind === "blind" ? "Blind test" : "Duel";
  $("count").textContent = duel ? `${phase} ${Math.min(done + 1, total)} of ${total}` : "Finished";
  $("progress").value = done / total;
  [$("question").textContent, $("hint").textContent] = wording();
  $("standing").hidden = !failed;
  $("standing").textContent = failed && standing(failed);
  $("toggle").hidden = !(duel && tunes) || duel.kind === "blind";
  $("toggle").firstChild.textContent = review ? "Back to voting" : previews ? "Before and after" : "So far";
  $("answers").hidden = review;
  $("results").hidden = !review;
  $("another").hidden = !results?.example;
  $("replay").hidden = $("closer").hidden = review && !results.example;
  $("undo").hidden = review && Boolean(duel || !last);
  $("save").textContent = tunes ? "Save the tuned model" : "Save the ranking";
  if (review) showResults(results, rater);
  player.show(review ? results.example : duel);
}

function wording() {
  const { duel, done, previews, final } = state;
  if (!duel) return ["Thank you, that was the last one", "Your answers are saved."];
  if (reviewing) return [previews ? "The result so far" : "Your votes so far", "Looking does not affect the votes."];
  const lastHint = final && "This is the last one, and it cannot be undone.";
  if (duel.kind === "check") {
    const side = duel.expected === "first" ? "Left" : "Right";
    return [`Attention check: choose ${side}`, lastHint || "This one is not a vote."];
  }
  const hint = duel.kind === "blind" ? "New speech. Only one figure is tuned." : TIPS[done % TIPS.length];
  return ["Whose gestures do you prefer?", lastHint || hint];
}

async function vote(answer) {
  const reply = await ask("vote", { duel: state.duel.id, answer, marks: marks.list });
  const stands = reply.counted || (reply.repeated && reply.retried);
  await show(reply, !stands && "That answer was not recorded: the study had moved on, perhaps in "
    + "another tab. This page is now up to date.");
}

async function undo() {
  const reply = await ask("undo", { duel: state.last });
  undoneAt = performance.now();
  await show(reply, reply.sealed ? "That answer is final: results that hold it have been shown."
    : !(reply.undone || reply.retried) && "Nothing was undone: this page was out of date.");
}

// The second half of a double click would land on whatever the first has brought up.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.stopPropagation();
}, { capture: true });

for (const button of answers) {
  button.onclick = () => act(() => {
    button.classList.add("chosen");
    return vote(button.dataset.answer);
  });
}
for (const button of dislikes) {
  button.onclick = () => {
    if (!player.audio.ended) return marks.add(button.closest("figure").dataset.side, player.time);
    $("hint").textContent = "Once more: press Dislike as it happens.";
    player.replay();
  };
}
$("undo").onclick = () => {
  if (busy || performance.now() - undoneAt < UNDO_PAUSE) return;
  undoneAt = performance.now();
  if (marks.list.length) marks.remove();
  else act(undo);
};
$("replay").onclick = () => player.replay();
$("closer").onclick = () => {
  [player.view, $("closer").firstChild.textContent] = player.view === "whole" ? ["close", "Whole"] : ["whole", "Closer"];
};
$("toggle").onclick = () => act(() => render(!reviewing));
$("another").onclick = () => act(() => (example++, render(true)));
$("save").onclick = () => act(async () => showSaved(await ask("save")));

$("rater").onfocus = ({ target }) => target.select();
$("rater").onchange = async ({ target }) => {
  target.blur();
  const taken = await rename();
  if (taken && !state.answered && confirm(`${taken} has voted here before. Carry on as ${taken}?`)) {
    act(async () => show(await switchTo(taken)));
  } else if (!taken && !state.duel) {
    act(() => render(true));
  }
};
$("newcomer").onclick = () => {
  const question = `Start again as someone else? To come back, add ?rater=${rater.name} to the address.`;
  if (!(state.duel && state.answered) || confirm(question)) act(async () => show(await switchTo()));
};

// A tab that comes to the front catches up with what was answered in another.
document.onvisibilitychange = () => {
  if (document.hidden || !state) return;
  act(async () => {
    const fresh = await ask("next");
    if (fresh.duel?.id !== state.duel?.id) await show(fresh);
  });
};

const [left, tie, right] = answers;
const shortcuts = {
  arrowleft: left, 1: left, arrowright: right, 2: right, arrowdown: tie, 3: tie, a: dislikes[0], d: dislikes[1],
  " ": $("replay"), r: $("replay"), u: $("undo"), b: $("toggle"), n: $("another"), c: $("closer"),
};
document.onkeydown = (event) => {
  const button = shortcuts[event.key.toLowerCase()];
  const elsewhere = event.target === $("rater") || event.ctrlKey || event.metaKey || event.altKey;
  if (elsewhere || !button?.offsetParent) return;
  event.preventDefault();
  if (event.repeat) return;
  if (button.disabled && player.status === "blocked") player.replay();
  button.click();
};
// Space means replay, so it must not also press whichever button has the focus.
document.onkeyup = (event) => {
  if (event.key === " " && event.target !== $("rater") && $("replay").offsetParent) event.preventDefault();
};

act(async () => show(await arrive()));
