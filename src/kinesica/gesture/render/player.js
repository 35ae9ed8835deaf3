// The controls of player.html. The sound is the clock, so the figure cannot drift from it.
const $ = (selector) => document.querySelector(selector);
const canvas = $("canvas"), audio = $("audio"), timeline = $("#timeline");
const figure = new Figure(canvas, scene), last = scene.frames - 1;
const now = () => figure.frameAt(audio.currentTime);

function seek(frame) {
  audio.currentTime = Math.min(Math.max(frame, 0), last) / scene.fps;
  refresh();
}

function step(frames) {
  audio.pause();
  seek(now() + frames);
}

function toggle() {
  if (!audio.paused) return audio.pause();
  if (now() === last) seek(0);
  audio.play().catch((error) => {
    if (error.name !== "AbortError") throw error; // a pause may overtake it
  });
}

function refresh() {
  const frame = now(), seconds = frame / scene.fps;
  timeline.value = $("#frame").textContent = frame;
  $("#time").textContent = `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(2).padStart(5, "0")}`;
  $("#play").setAttribute("aria-label", audio.paused ? "Play" : "Pause");
}

(function paint() {
  requestAnimationFrame(paint);
  if (!audio.paused) refresh();
  figure.draw(now());
})();
for (const event of ["play", "pause", "timeupdate"]) audio.addEventListener(event, refresh);
refresh();

timeline.oninput = () => seek(timeline.valueAsNumber);
$("#back").onclick = () => step(-1);
$("#play").onclick = toggle;
$("#forward").onclick = () => step(1);
$("#closer").onclick = ({ target }) => {
  [figure.view, target.textContent] = figure.view === "whole" ? ["close", "Whole"] : ["whole", "Closer"];
};
Figure.onDrag(canvas, (degrees) => figure.yaw += degrees);

// The keys mean the same whichever control has the focus. Enter presses a button.
document.onkeydown = (event) => {
  const frames = event.shiftKey ? Math.round(scene.fps) : 1;
  const action = {
    " ": () => event.repeat || toggle(),
    ArrowLeft: () => step(-frames),
    ArrowRight: () => step(frames),
    Home: () => step(-last),
    End: () => step(last),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
document.onkeyup = (event) => {
  if (event.key === " ") event.preventDefault();
};
