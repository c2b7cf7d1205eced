// Recorded numbers, as text and as pictures.

const NUMBERED = 6; // rows or columns of a picture that holds its numbers
const SHADES = 16;

function shape(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function number(value, digits = 4) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : value > 0 ? "∞" : "−∞";
  const size = Math.abs(value);
  const rounded = Number.isInteger(value) && size < 1e7 ? value : +value.toPrecision(digits);
  const extreme = size >= 1e7 || (size > 0 && size < 1e-4);
  return (extreme ? rounded.toExponential() : `${rounded}`).replaceAll("-", "−");
}

// One signal: a grid of numbers for each frame, or one grid for all.
class Series {
  constructor({ rows, columns, thinned, bytes, numbers }) {
    const { buffer } = Uint8Array.from(atob(numbers), (letter) => letter.charCodeAt(0));
    Object.assign(this, { rows, columns, thinned, size: rows * columns });
    this.numbers = bytes === 4 ? new Float32Array(buffer) : new Float64Array(buffer);
    const finite = this.numbers.filter(Number.isFinite);
    this.low = finite.reduce((a, b) => Math.min(a, b), finite[0] ?? 0);
    this.high = finite.reduce((a, b) => Math.max(a, b), finite[0] ?? 0);
  }

  at(frame) {
    const start = Math.min(frame * this.size, this.numbers.length - this.size);
    return this.numbers.subarray(start, start + this.size);
  }

  // A heat map that fills `box`. One scale serves the whole run, so that growth shows.
  picture(frame, box) {
    const [width, height] = [box.width / this.columns, box.height / this.rows];
    const scale = Math.max(-this.low, this.high) || 1;
    const paths = new Map(); // by shade, since a thousand cells would be slow one by one
    const labels = [];
    this.at(frame).forEach((value, i) => {
      const x = box.x + (i % this.columns) * width;
      const y = box.y + Math.floor(i / this.columns) * height;
      const shade = Number.isFinite(value) ? Math.round((value / scale) * SHADES) : NaN;
      paths.set(shade, `${paths.get(shade) ?? ""}M${x} ${y}h${width}v${height}h${-width}z`);
      if (Math.max(this.rows, this.columns) > NUMBERED) return;
      const words = number(value, 2);
      const size = Math.min(0.62 * height, 13, (1.65 * width) / words.length);
      labels.push(shape("text", { x: x + width / 2, y: y + height / 2, "font-size": size }, words));
    });
    const cells = [...paths].map(([shade, d]) =>
      Number.isNaN(shade)
        ? shape("path", { d, class: "undefined" })
        : shape("path", { d, class: shade > 0 ? "positive" : "negative", opacity: Math.abs(shade) / SHADES }),
    );
    return shape("g", { class: "grid" }, shape("rect", box), ...cells, ...labels);
  }

  // The same, large and with a caption.
  figure(frame, name) {
    const cell = Math.min(36, 300 / this.columns, (this.size > 1000 ? 300 : 180) / this.rows);
    const box = { x: 1, y: 1, width: Math.max(cell * this.columns, 20), height: cell * this.rows };
    const canvas = { width: box.width + 2, height: box.height + 2, role: "img", "aria-label": name };
    const range = `${number(this.low, 3)} … ${number(this.high, 3)}${this.thinned ? ", thinned" : ""}`;
    const picture = shape("svg", canvas, this.picture(frame, box));
    return html("figure", {}, html("figcaption", {}, name), picture, html("small", {}, range));
  }
}
