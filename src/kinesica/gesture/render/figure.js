// Paints a posed figure from figure.py on a canvas: new Figure(canvas, posed).draw(seconds).
// The canvas takes its size from the page's style. Set `yaw`, in degrees, to turn the figure.
class Figure {
  constructor(canvas, posed) {
    const text = atob(posed.points);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    this.points = new Int16Array(bytes.buffer);
    this.canvas = canvas;
    this.posed = posed;
    this.yaw = posed.view.yaw;
    this.duration = posed.frames / posed.fps;
  }

  draw(seconds) {
    const { canvas, posed } = this;
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (width && height && (canvas.width !== width || canvas.height !== height)) {
      Object.assign(canvas, { width, height });
    }
    const context = canvas.getContext("2d");
    context.fillStyle = posed.background;
    context.fillRect(0, 0, canvas.width, canvas.height);

    const seen = this.#project(seconds);
    const nearness = (part) => seen[part.anchor].near + part.bias;
    for (const part of [...posed.parts].sort((a, b) => nearness(a) - nearness(b))) {
      posed.coats.forEach(([growth, shift], coat) => {
        const disc = ({ x, y, zoom }, radius) =>
          [x - shift * zoom, y - shift * zoom, Math.max(radius + growth, 0) * zoom];
        context.beginPath();
        for (const [first, firstRadius, second, secondRadius] of part.capsules) {
          Figure.#capsule(context, disc(seen[first], firstRadius), disc(seen[second], secondRadius));
        }
        context.fillStyle = part.colours[coat];
        context.fill();
      });
    }
  }

  // Each point's place on the canvas, between the two nearest frames.
  #project(seconds) {
    const { points, canvas, posed: { frames, fps, unit, view } } = this;
    const stride = points.length / frames;
    const place = Math.min(Math.max(seconds * fps || 0, 0), frames - 1);
    const before = Math.floor(place) * stride, after = Math.ceil(place) * stride, share = place % 1;
    const at = (i) => unit * ((1 - share) * points[before + i] + share * points[after + i]);
    const cos = Math.cos(this.yaw * Math.PI / 180), sin = Math.sin(this.yaw * Math.PI / 180);
    const scale = Math.min(canvas.width, canvas.height) / view.span;
    return Array.from({ length: stride / 3 }, (_, point) => {
      const x = at(3 * point), y = at(3 * point + 1), z = at(3 * point + 2);
      const near = cos * z - sin * x;
      const zoom = scale * view.distance / Math.max(view.distance - near, 0.5);
      const across = cos * x + sin * z, up = y - view.centre;
      return { x: canvas.width / 2 + zoom * across, y: canvas.height / 2 - zoom * up, zoom, near };
    });
  }

  // Two discs, and what lies between their common tangents.
  static #capsule(context, [x1, y1, r1], [x2, y2, r2]) {
    const heading = Math.atan2(y2 - y1, x2 - x1);
    const slope = (r1 - r2) / (Math.hypot(x2 - x1, y2 - y1) || 1e-9);
    const opening = Math.acos(Math.min(Math.max(slope, -1), 1));
    const start = heading + opening;
    context.moveTo(x1 + r1 * Math.cos(start), y1 + r1 * Math.sin(start));
    context.arc(x1, y1, r1, start, heading - opening + 2 * Math.PI);
    context.arc(x2, y2, r2, heading - opening, start);
    context.closePath();
  }
}
