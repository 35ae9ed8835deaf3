// Two figures on one clock: the sound's, so that they cannot drift from it or from each other.
export class Player {
  #figures = [];
  #painted = "";
  #turn = 0;

  constructor(root) {
    this.root = root;
    this.canvases = [...root.querySelectorAll("canvas")];
    this.audio = root.querySelector("audio");
    this.timeline = root.querySelector("progress");
    this.prompt = root.querySelector("#play");
    this.prompt.onclick = () => this.replay();
    for (const canvas of this.canvases) {
      canvas.onpointermove = (event) => {
        if (event.buttons) this.#turn += event.movementX / 2;
      };
    }
    this.#paint();
  }

  // Play a duel from the server, or show nothing.
  show(duel) {
    this.root.hidden = !duel;
    this.audio.pause();
    this.#figures = duel?.figures.map((posed, side) => new Figure(this.canvases[side], posed)) ?? [];
    this.#painted = "";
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
    const now = this.audio.currentTime, { clientWidth, clientHeight } = this.canvases[0];
    const state = [now, this.#turn, clientWidth, clientHeight].join();
    if (state === this.#painted) return;
    this.#painted = state;
    for (const figure of this.#figures) {
      figure.yaw = figure.posed.view.yaw + this.#turn;
      figure.draw(now);
      this.timeline.value = now / figure.duration;
    }
  }
}
