// The plane of a network's two inputs: its samples, its answers everywhere, and its units.

const PLANE = { x: 0, y: 0, width: 300, height: 220 };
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
    this.facts = session.data.plane;
    const { low, high, samples, labels, axes, classes } = this.facts;
    this.x = scale(low[0], high[0], 0, PLANE.width);
    this.y = scale(low[1], high[1], PLANE.height, 0);
    this.least = Math.min(...(labels ?? [0]));
    this.greatest = Math.max(...(labels ?? [0]));
    const dots = samples.map(([x, y], i) => {
      const style = labels ? `fill: ${this.colour(labels[i])}` : "";
      const r = samples.length < 30 ? 6 : labels ? 2.6 : 1.5;
      return shape("circle", {
        class: labels ? "sample" : "sample plain",
        cx: this.x(x),
        cy: this.y(y),
        r,
        style,
      });
    });
    this.regions = shape("g", { class: "regions" });
    this.lattice = shape("path", { class: "lattice" });
    this.units = shape("path", { class: "units" });
    this.ring = shape("circle", { class: "ring", r: 9 }); // around this step's sample
    const viewBox = `0 0 ${PLANE.width} ${PLANE.height}`;
    const attributes = { viewBox, role: "img", "aria-label": "The plane of the two inputs" };
    const svg = shape(
      "svg",
      attributes,
      this.regions,
      ...dots,
      this.lattice,
      this.units,
      this.ring,
    );
    const keys = classes.slice(0, CLASS_COLOURS.length).map((name, i) => {
      const dot = html("span", {}, " ● ");
      dot.style.color = this.colour(i);
      return html("span", {}, dot, name);
    });
    const caption = `After this step${axes[0] ? `: ${axes[0]} across, ${axes[1]} up` : ""}.`;
    $("plane").append(svg, html("small", {}, caption, ...keys));
  }

  // A class has its own colour. A number lies between the first two colours.
  colour(answer) {
    if (this.facts.classes.length) return CLASS_COLOURS[answer % CLASS_COLOURS.length] ?? "none";
    const share = clamp((answer - this.least) / (this.greatest - this.least || 1), 0, 1);
    return `color-mix(in srgb, ${CLASS_COLOURS[0]}, ${CLASS_COLOURS[1]} ${5 * Math.round(20 * share)}%)`;
  }

  show() {
    const { session } = this;
    const { regions, points, edges } = this.facts;
    const answers = regions && session.look?.[regions.model]?.columns.get(regions.offset);
    if (answers !== this.answers) {
      const styleOf = (cell) =>
        `fill: ${cell < answers.length ? this.colour(answers[cell]) : "none"}`;
      this.regions.replaceChildren(
        ...(answers ? cellPaths(regions.side, regions.side, PLANE, styleOf) : []),
      );
      this.answers = answers;
    }
    const signal = session.signals[points];
    const grid = signal && session.grid(signal);
    const within = (pixel) => clamp(pixel || 0, -1e4, 1e4).toFixed(1);
    const places = Array.from({ length: grid ? signal.size / 2 : 0 }, (_, unit) =>
      [within(this.x(grid.at(2 * unit))), within(this.y(grid.at(2 * unit + 1)))].join(" "),
    );
    this.lattice.setAttribute(
      "d",
      grid ? edges.map(([a, b]) => `M${places[a]}L${places[b]}`).join("") : "",
    );
    this.units.setAttribute("d", places.map((place) => `M${place}h0`).join(""));
    this.units.style.strokeWidth = edges.length ? 4 : 9;
    const sample = this.facts.sample !== null && session.grid(session.signals[this.facts.sample]);
    this.ring.setAttribute("cx", sample ? within(this.x(sample.at(0))) : -99);
    this.ring.setAttribute("cy", sample ? within(this.y(sample.at(1))) : -99);
  }
}
