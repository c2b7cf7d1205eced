// The trace that the page was given. Its frames are the steps that were kept.

class Recording {
  constructor(json, numbers) {
    this.numbers = numbers;
    this.series = json.series;
    this.notes = json.notes;
    this.steps = numbers.subarray(json.steps, json.steps + json.frames);
    this.times = numbers.subarray(json.times, json.times + json.frames);
    this.length = this.steps.at(-1) + 1;
    this.isThinned = json.frames < this.length;
    this.peaks = new Map();
    this.lines = new Map();
  }

  has(signal) {
    return signal.number in this.series;
  }

  // Whether it has every cell at every step.
  hasAllOf(signal) {
    const series = this.series[signal.number];
    return Boolean(series) && !this.isThinned && series.down * series.across === 1;
  }

  // Of a large array, only every nth row and column were kept. This is the cell that stands in.
  keptCell(signal, cell) {
    const { down, across } = this.series[signal.number];
    const row = Math.floor(cell / signal.columns);
    const column = cell % signal.columns;
    return (row - (row % down)) * signal.columns + column - (column % across);
  }

  // `kind` is "values", or the "lows" or the "highs" until the next frame.
  read(signal, kind, frame, cell) {
    const series = this.series[signal.number];
    const columns = Math.ceil(signal.columns / series.across);
    const size = Math.ceil(signal.rows / series.down) * columns;
    const row = Math.floor(cell / signal.columns / series.down);
    const column = Math.floor((cell % signal.columns) / series.across);
    return this.numbers[
      series[kind] + Math.min(frame, series.frames - 1) * size + row * columns + column
    ];
  }

  grid(signal, step) {
    const frame = placeOf(this.steps, step);
    return { at: (cell) => this.read(signal, "values", frame, cell), peak: this.peak(signal) };
  }

  peak(signal) {
    if (!this.peaks.has(signal)) {
      const { values, frames, down, across } = this.series[signal.number];
      const count = frames * Math.ceil(signal.rows / down) * Math.ceil(signal.columns / across);
      const finite = this.numbers.subarray(values, values + count).filter(Number.isFinite);
      this.peaks.set(
        signal,
        finite.reduce((peak, value) => Math.max(peak, Math.abs(value)), 0),
      );
    }
    return this.peaks.get(signal);
  }

  line(signal, cell) {
    const key = `${signal.number} ${cell}`;
    if (!this.lines.has(key)) {
      const line = { times: this.times };
      for (const kind of ["values", "lows", "highs"]) {
        if (!(kind in this.series[signal.number])) continue;
        line[kind] = this.times.map((_, frame) => this.read(signal, kind, frame, cell));
      }
      this.lines.set(key, line);
    }
    return this.lines.get(key);
  }
}
