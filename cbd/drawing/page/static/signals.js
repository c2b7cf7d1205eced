// A signal, a bus of signals, or a control: a grid of numbers, each of which is a cell.

class Signal {
  constructor(json) {
    Object.assign(this, json);
    this.size = this.rows * this.columns;
    this.each = this.size / (this.members?.length ?? 1); // the cells of one member of a bus
  }

  // Where a cell is kept, given where each member begins.
  place(starts, cell) {
    return starts[Math.floor(cell / this.each)] + (cell % this.each);
  }

  // Such as "W[2, 0]".
  nameOf(cell) {
    if (this.meanings) return this.meanings[cell].name;
    const name = this.members?.[Math.floor(cell / this.each)] ?? this.name;
    let rest = cell % this.each;
    const indices = [];
    for (const size of [...this.shape].reverse()) {
      indices.unshift(rest % size);
      rest = Math.floor(rest / size);
    }
    return this.each > 1 ? `${name}[${indices.join(", ")}]` : name;
  }

  // A value, with its word if it stands for one, such as a class.
  written(cell, value, digits) {
    const word = this.meanings?.[cell].words[value];
    return word ? `${number(value, digits)} (${word})` : number(value, digits);
  }
}
