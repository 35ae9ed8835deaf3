// Two figures on one clock: the sound's, so that they cannot drift from it or from each other.
export class Player {
  static #SEEN_AFTER = 0.5; // seconds
  #figures = [];
  #turn = 0;
  #status = "starting";
  view = "whole";

  // `onchange` is called whenever the status may have changed.
  constructor(root, onchange) {
    Object.assign(this, { root, onchange });
    this.canvases = [...root.querySelectorAll("canvas")];
    this.audio = root.querySelector("audio");
    this.timelines = [...root.querySelectorAll("[type=range]")];
    this.prompt = root.querySelector("#play");
    this.prompt.onclick = () => this.replay();
    for (const canvas of this.canvases) Figure.onDrag(canvas, (degrees) => this.#turn += degrees);
    for (const timeline of this.timelines) timeline.oninput = () => this.#hold(timeline.valueAsNumber);
    this.audio.ontimeupdate = () => {
      if (this.time >= Player.#SEEN_AFTER && !this.audio.error) this.#become("seen");
    };
    this.audio.onplaying = () => this.#status === "seen" || this.#become("starting");
    this.audio.onerror = () => {
      this.#become("failed");
      setTimeout(() => this.audio.error && this.replay(), 1000);
    };
    this.#paint();
  }

  // How far the clip has come: "starting", "seen", "blocked" by the browser, or "failed" to load.
  get status() {
    return this.#status;
  }

  // Seconds into the clip.
  get time() {
    return this.audio.currentTime;
  }

  // Play a duel from the server, or show nothing.
  show(duel) {
    this.root.hidden = !duel;
    this.audio.pause();
    this.#figures = duel?.figures.map((scene, side) => new Figure(this.canvases[side], scene)) ?? [];
    if (duel) this.audio.src = duel.audio;
    this.#become("starting");
    this.replay();
  }

  replay() {
    if (this.root.hidden) return;
    if (this.audio.error) this.audio.load();
    this.audio.currentTime = 0;
    // Browsers play no sound until the person has touched the page.
    this.audio.play().catch((error) => {
      if (error.name === "NotAllowedError") this.#become("blocked");
    });
  }

  // Stop at a share of the clip.
  #hold(share) {
    this.audio.pause();
    if (this.audio.duration) this.audio.currentTime = share * this.audio.duration;
  }

  #become(status) {
    this.#status = status;
    this.prompt.hidden = status !== "blocked";
    this.onchange();
  }

  #paint() {
    requestAnimationFrame(() => this.#paint());
    for (const figure of this.#figures) {
      const frame = figure.frameAt(this.time);
      Object.assign(figure, { yaw: figure.scene.yaw + this.#turn, view: this.view }).draw(frame);
    }
    for (const timeline of this.timelines) {
      timeline.value = this.time / this.audio.duration || 0;
      timeline.style.setProperty("--played", timeline.value);
    }
  }
}
