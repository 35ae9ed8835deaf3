// Two figures on one clock: the sound's, so that they cannot drift from it or from each other.
export class Player {
  #figures = [];
  #turn = 0;
  view = "whole";

  constructor(root) {
    this.root = root;
    this.canvases = [...root.querySelectorAll("canvas")];
    this.audio = root.querySelector("audio");
    this.timeline = root.querySelector("progress");
    this.prompt = root.querySelector("#play");
    this.prompt.onclick = () => this.replay();
    for (const canvas of this.canvases) Figure.onDrag(canvas, (degrees) => this.#turn += degrees);
    this.#paint();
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
    if (!duel) return;
    this.audio.src = duel.audio;
    this.replay();
  }

  replay() {
    if (this.root.hidden) return;
    if (this.audio.error) this.audio.load();
    this.prompt.hidden = true;
    this.audio.currentTime = 0;
    // Browsers play no sound until the person has touched the page.
    this.audio.play().catch((error) => {
      if (error.name !== "AbortError") this.prompt.hidden = false;
    });
  }

  #paint() {
    requestAnimationFrame(() => this.#paint());
    for (const figure of this.#figures) {
      const frame = figure.frameAt(this.time);
      Object.assign(figure, { yaw: figure.scene.yaw + this.#turn, view: this.view }).draw(frame);
      this.timeline.value = (frame + 1) / figure.scene.frames;
    }
  }
}
