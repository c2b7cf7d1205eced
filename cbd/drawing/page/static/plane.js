// The plane of a network's two inputs: its samples, its answers everywhere, and its units.

const PLANE = { x: 0, y: 0, width: 300, height: 220 };
const AXES = { left: 44, bottom: 18 }; // room for the ticks
const GOLDEN_ANGLE = 137.5; // between the hues of further classes, so that none comes twice
const MOST_KEYS = 20; // classes that the caption names
const CLASS_COLOURS = [
  "#3d8bd4",
  "#f08c1e",
  "#2ea86b",
  "#d9485f",
  "#9368d8",
  "#21b5c4",
  "#b09a1a",
  "#8c8c8c",
];

class Plane {
  constructor(session) {
    this.session = session;
    this.plane = session.data.plane;
    const { low, high, samples, labels, axes, classes } = this.plane;
    this.x = scale(low[0], high[0], 0, PLANE.width);
    this.y = scale(low[1], high[1], PLANE.height, 0);
    this.least = Math.min(...(labels ?? [0]));
    this.greatest = Math.max(...(labels ?? [0]));
    let radius = labels ? 2.6 : 1.5;
    if (samples.length < 30) radius = 6;
    const dots = samples.map(([x, y], i) => {
      const style = labels ? `fill: ${this.colour(labels[i])}` : "";
      return shape("circle", {
        class: labels ? "sample" : "sample plain",
        cx: this.x(x),
        cy: this.y(y),
        r: radius,
        style,
      });
    });
    this.regions = shape("g", { class: "regions" });
    this.lattice = shape("path", { class: "lattice" });
    this.units = shape("path", { class: "units" });
    this.ring = shape("circle", { class: "ring", r: 9 }); // around this step's sample
    const inside = shape("svg", PLANE, this.regions, ...dots, this.lattice, this.units, this.ring);
    const viewBox = `${-AXES.left} 0 ${AXES.left + PLANE.width} ${PLANE.height + AXES.bottom}`;
    const attributes = { viewBox, role: "img", "aria-label": "The plane of the two inputs" };
    const svg = shape("svg", attributes, inside, ...this.frame());
    const keys = classes.slice(0, MOST_KEYS).flatMap((name, i) => {
      const dot = html("span", {}, "●\u00a0");
      dot.style.color = this.colour(i);
      return [" ", html("span", {}, dot, name)];
    });
    let caption = `After this step${axes[0] ? `: ${axes[0]} across, ${axes[1]} up` : ""}.`;
    const { sampleCount } = this.plane;
    if (samples.length < sampleCount) caption += ` ${samples.length} of ${sampleCount} samples.`;
    $("plane").append(svg, html("small", {}, caption, ...keys));
  }

  // The ticks are in the units of the user's table, however the network's inputs were scaled.
  frame() {
    const [across, up] = this.plane.ends;
    const x = scale(...across, 0, PLANE.width);
    const y = scale(...up, PLANE.height, 0);
    const columns = ticks(...across, 5).map(({ value, label }) => [
      shape("path", { d: `M${x(value)} ${PLANE.height}v4` }),
      shape("text", { x: x(value), y: PLANE.height + 16, "text-anchor": "middle" }, label),
    ]);
    const levels = ticks(...up, 6).map(({ value, label }) => [
      shape("path", { d: `M0 ${y(value)}h-4` }),
      shape("text", { x: -6, y: y(value) + 4, "text-anchor": "end" }, label),
    ]);
    return [
      shape("g", { class: "ticks across" }, shape("rect", PLANE), ...columns.flat()),
      shape("g", { class: "ticks up" }, ...levels.flat()),
    ];
  }

  // A class has its own colour. A number lies between the first two colours.
  colour(answer) {
    if (Number.isNaN(answer)) return "none";
    if (this.plane.classes.length) {
      const lightness = 35 + 15 * (answer % 3);
      return CLASS_COLOURS[answer] ?? `hsl(${answer * GOLDEN_ANGLE} 60% ${lightness}%)`;
    }
    const fraction = clamp((answer - this.least) / (this.greatest - this.least || 1), 0, 1);
    const percent = 5 * Math.round(20 * fraction);
    return `color-mix(in srgb, ${CLASS_COLOURS[0]}, ${CLASS_COLOURS[1]} ${percent}%)`;
  }

  show() {
    this.showRegions();
    this.showUnits();
    this.showSample();
  }

  showRegions() {
    const { session } = this;
    const { regions } = this.plane;
    const answers = regions && session.snapshot?.[regions.model]?.columns.get(regions.offset);
    if (answers !== this.answers) {
      const styleOf = (cell) =>
        `fill: ${cell < answers.length ? this.colour(answers[cell]) : "none"}`;
      this.regions.replaceChildren(
        ...(answers ? cellPaths(regions.side, regions.side, PLANE, styleOf) : []),
      );
      this.answers = answers;
    }
  }

  // The prototypes, or the units of a map and the lines between them.
  showUnits() {
    const { points, edges } = this.plane;
    const signal = this.session.signals[points];
    const grid = signal && this.session.grid(signal);
    const places = [];
    for (let cell = 0; grid && cell < signal.size; cell += 2) {
      places.push(this.pixel(grid.at(cell), grid.at(cell + 1)).join(" "));
    }
    const lines = grid ? edges.map(([a, b]) => `M${places[a]}L${places[b]}`) : [];
    this.lattice.setAttribute("d", lines.join(""));
    this.units.setAttribute("d", places.map((place) => `M${place}h0`).join(""));
    this.units.style.strokeWidth = places.length > 20 || edges.length ? 4 : 9;
  }

  showSample() {
    const signal = this.session.signals[this.plane.sample];
    const grid = signal && this.session.grid(signal);
    const [x, y] = grid ? this.pixel(grid.at(0), grid.at(1)) : [-99, -99];
    this.ring.setAttribute("cx", x);
    this.ring.setAttribute("cy", y);
  }

  pixel(x, y) {
    return [this.x(x), this.y(y)].map((place) => clamp(place || 0, -1e4, 1e4).toFixed(1));
  }
}
