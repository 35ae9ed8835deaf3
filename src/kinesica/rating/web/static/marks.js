// The moments of a duel that the rater dislikes. They are pins on the figures' timelines, and go
// to the server with the answer.
const SAME_MOMENT = 0.4; // seconds

export class Marks {
  list = []; // each a side and the seconds into the clip, the latest last
  #duel = null;

  constructor(root, onchange) {
    Object.assign(this, { root, onchange });
  }

  // The marks stay for as long as the duel does.
  show(duel, list) {
    const kept = duel?.id === this.#duel?.id ? this.list : [];
    this.#duel = duel;
    this.#set(list ?? kept);
  }

  add(side, time) {
    const seconds = Math.min(Math.round(100 * time) / 100, this.#duel.seconds);
    if (this.list.some(([marked, at]) => marked === side && Math.abs(at - seconds) < SAME_MOMENT)) return;
    this.#set([...this.list, [side, seconds]]);
    this.root.querySelector(`[data-side=${side}] canvas`)
      .animate({ boxShadow: ["0 0 0 4px var(--dislike)", "0 0 0 4px transparent"] }, 600);
  }

  remove(mark = this.list.at(-1)) {
    this.#set(this.list.filter((other) => other !== mark));
  }

  #set(list) {
    this.list = list;
    for (const figure of this.root.querySelectorAll("[data-side]")) {
      const own = list.filter(([side]) => side === figure.dataset.side);
      figure.querySelector(".pins").replaceChildren(...own.map((mark) => this.#pin(mark)));
    }
    this.onchange();
  }

  #pin(mark) {
    const pin = document.createElement("button"), [, seconds] = mark;
    pin.title = pin.ariaLabel = `Remove the mark at ${seconds.toFixed(1)} s`;
    pin.style.left = `${100 * seconds / this.#duel.seconds}%`;
    pin.onclick = () => this.remove(mark);
    return pin;
  }
}
