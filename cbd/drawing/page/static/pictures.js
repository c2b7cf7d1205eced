// Arrays as heat maps.

const NUMBERED = 6; // rows or columns of a picture that holds its numbers
const MOST_CELLS = 64; // along a side; in a larger array, one square stands for several cells
const SHADES = 16;

// The cells of a grid as paths, one for each style, since a thousand would be slow one by one.
// `styleOf` is given a square's first cell, and the numbers of its rows and columns.
function cellPaths(rows, columns, box, styleOf) {
  const down = Math.ceil(rows / MOST_CELLS);
  const across = Math.ceil(columns / MOST_CELLS);
  const paths = new Map();
  for (let row = 0; row < rows; row += down) {
    for (let column = 0; column < columns; column += across) {
      const x = box.x + (column * box.width) / columns;
      const y = box.y + (row * box.height) / rows;
      const squareRows = Math.min(down, rows - row);
      const squareColumns = Math.min(across, columns - column);
      const width = (squareColumns * box.width) / columns;
      const height = (squareRows * box.height) / rows;
      const style = styleOf(row * columns + column, squareRows, squareColumns);
      paths.set(style, `${paths.get(style) ?? ""}M${x} ${y}h${width}v${height}h${-width}z`);
    }
  }
  return [...paths].map(([style, d]) => shape("path", { d, style }));
}

// Orange above zero, purple below, and grey for what is no number.
function shading(value, peak) {
  if (!Number.isFinite(value)) return "fill: #999";
  const shade = Math.round((Math.abs(value) / (peak || 1)) * SHADES) / SHADES;
  return `fill: var(${value > 0 ? "--positive" : "--negative"}); opacity: ${shade}`;
}

// The value furthest from 0 in a square of cells, so that a lone peak is never hidden.
function extreme(signal, grid, first, rows, columns) {
  let found = 0;
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const value = grid.at(first + row * signal.columns + column);
      if (Number.isNaN(value)) return value;
      if (Math.abs(value) > Math.abs(found)) found = value;
    }
  }
  return found;
}

function heatMap(signal, grid, box, digits) {
  const { rows, columns } = signal;
  const width = box.width / columns;
  const height = box.height / rows;
  const labels = [];
  for (let cell = 0; Math.max(rows, columns) <= NUMBERED && cell < signal.size; cell++) {
    const words = number(grid.at(cell), digits);
    const x = box.x + ((cell % columns) + 0.5) * width;
    const y = box.y + (Math.floor(cell / columns) + 0.5) * height;
    const size = Math.min(0.62 * height, 13, (1.55 * width) / words.length);
    labels.push(shape("text", { x, y, "font-size": size }, words));
  }
  const cells = cellPaths(rows, columns, box, (...square) =>
    shading(extreme(signal, grid, ...square), grid.peak),
  );
  return shape("g", { class: "grid" }, shape("rect", box), ...cells, ...labels);
}

function cellUnder(event, element, signal, box) {
  const { x, y } = pointerIn(element, event);
  const row = Math.floor(((y - box.y) / box.height) * signal.rows);
  const column = Math.floor(((x - box.x) / box.width) * signal.columns);
  return clamp(row, 0, signal.rows - 1) * signal.columns + clamp(column, 0, signal.columns - 1);
}

// A large heat map with a caption. Its cells can be pointed at, or reached by the arrow keys.
class Figure {
  constructor(signal, name, choose, { wide = false } = {}) {
    const { rows, columns } = signal;
    const side = Math.min(34, 330 / columns, (signal.size > 1000 ? 330 : 180) / rows);
    const isNumbered = wide && Math.max(rows, columns) <= NUMBERED;
    const width = Math.max(20, columns * (isNumbered ? 52 : side));
    this.signal = signal;
    this.box = { x: 1, y: 1, width, height: Math.max(14, rows * (isNumbered ? 26 : side)) };
    this.cell = 0; // the one that is marked
    this.grid = null;
    const size = { width: width + 2, height: this.box.height + 2 };
    this.svg = shape("svg", { ...size, role: "img", tabindex: 0, "aria-label": name });
    this.svg.onclick = (event) => choose((this.cell = this.cellUnder(event)));
    this.svg.onkeydown = (event) => {
      const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
      if (by) this.cell = clamp(this.cell + by, 0, signal.size - 1);
      else if (event.key === "Enter") choose(this.cell);
      else return;
      event.preventDefault();
      this.show(this.grid);
    };
    this.note = html("small");
    this.element = html(
      "figure",
      {},
      html("figcaption", { title: name }, name),
      this.svg,
      this.note,
    );
  }

  cellUnder(event) {
    return cellUnder(event, this.svg, this.signal, this.box);
  }

  show(grid) {
    const { rows, columns } = this.signal;
    const width = this.box.width / columns;
    const height = this.box.height / rows;
    const x = 1 + (this.cell % columns) * width;
    const y = 1 + Math.floor(this.cell / columns) * height;
    const picture = grid
      ? heatMap(this.signal, grid, this.box, 4)
      : shape("rect", { ...this.box, class: "unknown" });
    this.grid = grid;
    this.svg.replaceChildren(picture, shape("rect", { class: "marked", x, y, width, height }));
    this.note.textContent = grid ? `±${number(grid.peak, 3)}` : "not known";
    if (grid && Math.max(rows, columns) > MOST_CELLS) {
      this.note.textContent += "; a square shows the largest of several cells";
    }
  }
}

function cellText(session, signal, cell) {
  const grid = session.grid(signal);
  const shown = session.shownCell(signal, cell);
  const name = signal.nameOf(shown);
  return grid ? `${name} = ${signal.written(shown, grid.at(shown), 8)}` : name;
}

// The pictures of signals in the panel. A click on a cell plots it.
class Pictures {
  constructor(session) {
    this.session = session;
    this.figures = new Map();
    this.chosen = null; // the array whose wire was clicked last
  }

  add(parent, signal, name, wide) {
    const { session } = this;
    const plot = (cell) => session.toggleLine(signal, session.shownCell(signal, cell));
    const figure = new Figure(signal, name, plot, { wide });
    addTooltip(figure.svg, (event) => cellText(session, signal, figure.cellUnder(event)));
    this.figures.set(signal, figure);
    parent.append(figure.element);
    return figure;
  }

  choose(signal) {
    if (!this.figures.has(signal)) {
      this.figures.get(this.chosen)?.element.remove();
      this.figures.delete(this.chosen);
      this.chosen = signal;
      this.add($("chosen"), signal, signal.name, true);
    }
    this.figures.get(signal).element.scrollIntoView({ block: "nearest" });
  }

  show(pending) {
    for (const [signal, figure] of this.figures)
      figure.show(pending.has(signal) ? null : this.session.grid(signal));
  }
}
