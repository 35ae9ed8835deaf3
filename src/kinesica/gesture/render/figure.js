// Paints what figure.py's figure_json describes, as painter.py does, and needs no graphics card:
//   const figure = new Figure(canvas, scene); await figure.draw(frame);
// The canvas takes its size from the page's style. Set `yaw`, in degrees, to turn the figure, and
// `view` to the name of one of the scene's views.
class Figure {
  static #MOST_PIXELS = 2e6;
  static #DEPTH_STEPS = 1e4;
  view = "whole";
  #blocks = new Map();
  #mesh;
  #asked;
  #image;
  #pixels; // nearness in the high bits and colour in the low eight, so that the greatest wins

  constructor(canvas, scene) {
    Object.assign(this, { canvas, scene, yaw: scene.yaw });
    this.#mesh = Promise.all([scene.vertices, scene.triangles, scene.tiles].map(Figure.#unpack));
    this.palette = new Uint32Array(Uint8Array.from(scene.palette.flatMap((rgb) => [...rgb, 255])).buffer);
  }

  // Calls `turn` with the degrees that a mouse or a finger drags across the canvas.
  static onDrag(canvas, turn) {
    let x;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      x = event.clientX;
    };
    canvas.onpointermove = (event) => {
      if (!event.isPrimary || !canvas.hasPointerCapture(event.pointerId)) return;
      turn((event.clientX - x) / 2);
      x = event.clientX;
    };
  }

  // The frame that shows at a time. Clocks round, so a frame begins a millisecond early.
  frameAt(seconds) {
    return Math.min(Math.floor((seconds + 1e-3) * this.scene.fps), this.scene.frames - 1);
  }

  // Does nothing if the picture would be the same, or if another is asked for meanwhile.
  async draw(frame) {
    const { canvas, scene } = this;
    const asked = [frame, this.yaw, this.view, canvas.clientWidth, canvas.clientHeight].join();
    if (asked === this.#asked || !(canvas.clientWidth && canvas.clientHeight)) return;
    this.#asked = asked;
    const [mesh, poses] = await Promise.all([this.#mesh, this.#block(Math.floor(frame / scene.block))]);
    if (asked === this.#asked) this.#paint(...mesh, poses[frame % scene.block]);
  }

  // Only the block of frames in use and its neighbours are kept unpacked.
  #block(index) {
    const near = [index, index + 1, index - 1].filter((i) => this.scene.blocks[i]);
    this.#blocks = new Map(near.map((i) => [i, this.#blocks.get(i) ?? Figure.#unpack(this.scene.blocks[i])]));
    return this.#blocks.get(index);
  }

  // The rows of a table from figure.py's _packed.
  static async #unpack({ columns, data }) {
    const deflated = new Blob([Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0))]);
    const inflated = deflated.stream().pipeThrough(new DecompressionStream("deflate"));
    const bytes = new Uint8Array(await new Response(inflated).arrayBuffer()), count = bytes.length / 4;
    const rows = Array.from({ length: count / columns }, () => new Array(columns));
    for (let column = 0, i = 0; column < columns; column++) {
      for (let row = 0, slope = 0, value = 0; row < rows.length; row++, i++) {
        const folded = bytes[i] | bytes[i + count] << 8 | bytes[i + 2 * count] << 16 | bytes[i + 3 * count] << 24;
        rows[row][column] = value += slope += (folded >>> 1) ^ -(folded & 1);
      }
    }
    return rows;
  }

  #paint(vertices, triangles, tiles, pose) {
    const { scene, scene: { steps, tones, shadow, light } } = this;
    const { width, height } = this.#clear(), [centre, across, high] = scene.views[this.view];
    const scale = Math.min(width / across, height / high);
    const [[cy, sy], [cp, sp]] = [this.yaw, scene.pitch].map((a) => [Math.cos, Math.sin].map((f) => f(a * Math.PI / 180)));
    const camera = [cy, 0, sy, sp * sy, cp, -sp * cy, -cp * sy, sp, cp * cy];
    const project = (x, y, z, colour, depthSteps = 0) => {
      const [right, up, near] = Figure.#turn(camera, x, y - centre, z);
      const zoom = scale * scene.distance / Math.max(scene.distance - near, 0.5);
      return [width / 2 + zoom * right, height / 2 - zoom * up, depthSteps * (scene.distance + near), colour];
    };

    const floor = tiles.map(([x, , z]) => {
      [x, z] = [(x + pose.at(-3)) / steps, (z + pose.at(-1)) / steps];
      return project(x, 0, z, (tones - 2) * Math.max(1 - (x * x + z * z) / scene.floor ** 2, 0));
    });
    for (let i = 0; i < floor.length; i += 3) this.#fill(floor[i], floor[i + 1], floor[i + 2]);

    const matrices = this.#matrices(pose), blend = new Float64Array(12), cast = [], lit = [];
    for (const [px, py, pz, nx, ny, nz, share, first, second, material] of vertices) {
      const one = matrices[first], other = matrices[second];
      for (let i = 0; i < 12; i++) blend[i] = (one[i] + share / steps * (other[i] - one[i])) / steps;
      const place = Figure.#turn(blend, px, py, pz), normal = Figure.#turn(camera, ...Figure.#turn(blend, nx, ny, nz));
      const x = place[0] + steps * blend[9], y = place[1] + steps * blend[10], z = place[2] + steps * blend[11];
      const facing = Math.max(-1, Math.min(1, normal[0] * light[0] + normal[1] * light[1] + normal[2] * light[2]));
      cast.push(project(x + shadow[0] * y, 0, z + shadow[1] * y, tones - 1));
      lit.push(project(x, y, z, tones * (material + 1) + 1 + (tones - 2) * (1 + facing) / 2, Figure.#DEPTH_STEPS));
    }
    for (const seen of [cast, lit]) for (const [a, b, c] of triangles) this.#fill(seen[a], seen[b], seen[c]);
    this.#show(scale);
  }

  // For each joint, the rotation (nine numbers) and then the shift that move its vertices.
  #matrices(pose) {
    const { parents, joints, steps } = this.scene, turns = [], places = [];
    return parents.map((parent, joint) => {
      const [x, y, z, w, ...step] = pose.slice(7 * joint, 7 * joint + 7).map((value) => value / steps);
      const above = turns[parent] ?? [1, 0, 0, 0, 1, 0, 0, 0, 1], k = 2 / (x * x + y * y + z * z + w * w);
      const columns = [
        [1 - k * (y * y + z * z), k * (x * y + z * w), k * (x * z - y * w)],
        [k * (x * y - z * w), 1 - k * (x * x + z * z), k * (y * z + x * w)],
        [k * (x * z + y * w), k * (y * z - x * w), 1 - k * (x * x + y * y)],
      ].map((column) => Figure.#turn(above, ...column));
      turns[joint] = [0, 1, 2].flatMap((row) => columns.map((column) => column[row]));
      places[joint] = Figure.#turn(above, ...step).map((value, i) => value + (places[parent]?.[i] ?? 0));
      const shift = Figure.#turn(turns[joint], ...joints[joint]).map((value, i) => places[joint][i] - value);
      return Float64Array.of(...turns[joint], ...shift);
    });
  }

  static #turn(m, x, y, z) {
    return [m[0] * x + m[1] * y + m[2] * z, m[3] * x + m[4] * y + m[5] * z, m[6] * x + m[7] * y + m[8] * z];
  }

  // Two pixels for each of the page's, which smooths the edges, unless that is too many.
  #clear() {
    const { canvas, canvas: { clientWidth, clientHeight } } = this;
    const density = Math.min(Math.max(devicePixelRatio, 2), Math.sqrt(Figure.#MOST_PIXELS / clientWidth / clientHeight));
    const width = Math.round(density * clientWidth), height = Math.round(density * clientHeight);
    if (this.#image?.width !== width || this.#image.height !== height) {
      Object.assign(canvas, { width, height });
      this.#image = new ImageData(width, height);
      this.#pixels = new Int32Array(width * height);
    }
    this.#pixels.fill(0);
    return this.#image;
  }

  // A triangle, if it faces us. Each corner is a column, a row, a nearness and a colour.
  #fill(a, b, c) {
    if ((b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]) >= -1e-3) return;
    if (b[1] < a[1]) [a, b] = [b, a];
    if (c[1] < b[1]) [b, c] = [c, b];
    if (b[1] < a[1]) [a, b] = [b, a];
    const pixels = this.#pixels, { width, height } = this.#image;
    const half = b[1] - a[1], whole = c[1] - a[1], area = (b[0] - a[0]) * whole - (c[0] - a[0]) * half;
    const nearer = ((b[2] - a[2]) * whole - (c[2] - a[2]) * half) / area;
    const lighter = ((b[3] - a[3]) * whole - (c[3] - a[3]) * half) / area;
    for (let y = Math.max(Math.ceil(a[1]), 0); y < c[1] && y < height; y++) {
      const way = (y - a[1]) / whole, one = a[0] + way * (c[0] - a[0]), end = y < b[1] ? a : c;
      const other = b[0] + (y - b[1]) * (end[0] - b[0]) / (end[1] - b[1]);
      const near = a[2] + way * (c[2] - a[2]) + 0.5, colour = a[3] + way * (c[3] - a[3]) + 0.5;
      const stop = Math.min(Math.max(one, other), width);
      for (let x = Math.max(Math.ceil(Math.min(one, other)), 0) | 0, i = (y * width + x) | 0; x < stop; x++, i++) {
        const pixel = (near + (x - one) * nearer) << 8 | (colour + (x - one) * lighter);
        if (pixel > pixels[i]) pixels[i] = pixel;
      }
    }
  }

  // A pixel takes its material's first colour, the outline's, where a neighbour is far behind.
  #show(scale) {
    const { scene, palette } = this, pixels = this.#pixels, colours = new Uint32Array(this.#image.data.buffer);
    const reach = Math.max(1, Math.round(scene.outline * scale)), rows = reach * this.#image.width;
    const ledge = (scene.ledge + 3 * reach / scale) * Figure.#DEPTH_STEPS * 256, outline = 255 & -scene.tones;
    colours.fill(palette[0]);
    for (let i = 0; i < pixels.length; i++) {
      const pixel = pixels[i];
      if (!pixel) continue;
      const edge = pixel > 255 && i >= rows && i + rows < pixels.length
        && pixel - Math.min(pixels[i - reach], pixels[i + reach], pixels[i - rows], pixels[i + rows]) > ledge;
      colours[i] = palette[pixel & (edge ? outline : 255)];
    }
    this.canvas.getContext("2d").putImageData(this.#image, 0, 0);
  }
}
