// What the user has chosen, and the numbers that follow from it.
//
// Until a control is touched, what the trace recorded is shown as it was recorded, and the engine
// computes the rest. From then on the engine computes everything.

const MOST_LINES = 8;

class Session {
  constructor(data, numbers, recording, changed) {
    this.data = data;
    this.numbers = numbers; // as they were at the start
    this.recording = recording;
    this.changed = changed;
    this.signals = data.signals.map((json, number) => new Signal({ ...json, number }));
    this.engine = null;
    this.reason = data.reason; // why there is no engine
    this.divergence = null; // the step by which the engine's own run differs from the trace
    this.isVerified = false;
    this.version = 0;
    this.edits = new Map(); // new values, by their positions in `numbers`
    this.isAdjusting = false;
    this.earlierRow = null; // from before the last adjustment
    this.wantedStep = data.start;
    this.rounds = {}; // by model; by default the last
    this.lines = []; // each has a signal, a cell, a colour, and the `earlier` run
    this.wantedModels = new Set();
  }

  connect(code) {
    const { models, checkValues } = this.data.live;
    const setup = { models, checkValues, numbers: this.numbers, steps: this.recording.length };
    try {
      this.engine = new Engine(code, setup, this);
    } catch {
      this.failed();
    }
  }

  failed() {
    this.engine = null;
    this.edits.clear();
    this.reason = "this browser would not run it";
    this.changed();
  }

  answered(answer) {
    if (answer.divergence !== undefined) {
      this.divergence = answer.divergence;
      this.isVerified = true;
    }
    this.changed();
  }

  // Ask the engine for what is now on show. With `again`, it starts its run anew.
  refresh(again = false) {
    if (again) this.version++;
    const offsets = [[]];
    // A Loop's body needs the rows of the Loops around it too.
    const want = (model) => {
      for (let i = model; i; i = this.data.live.models[i].parent) offsets[i] ??= [];
    };
    const regions = this.data.plane?.regions;
    if (this.engine) {
      this.wantedModels.forEach(want);
      for (const { signal, cell } of this.lines.filter((line) => line.signal.offsets)) {
        want(signal.model);
        offsets[signal.model].push(signal.place(signal.offsets, cell));
      }
      if (regions) offsets[regions.model] = [regions.offset];
      const verify = this.isUntouched && !this.isVerified;
      const { version, edits, wantedStep: step, rounds } = this;
      this.engine.ask({ version, edits, offsets, step, rounds, verify });
    }
    this.changed();
  }

  // ---- Where the numbers come from

  get isUntouched() {
    return this.edits.size === 0;
  }

  get isReplay() {
    return !this.engine || (this.isUntouched && this.divergence !== null);
  }

  get result() {
    return this.isReplay ? null : this.engine.result;
  }

  // Each model's row at the step on show, or null while that is still being computed.
  get snapshot() {
    return this.result && !this.engine.isLate ? this.result.snapshot : null;
  }

  isRecorded(signal) {
    return this.isReplay
      ? this.recording.has(signal)
      : this.isUntouched && this.recording.hasAllOf(signal);
  }

  // The signal's numbers at this step, as `at(cell)` and their `peak`; or null if unknown.
  grid(signal) {
    if (this.isRecorded(signal)) return this.recording.grid(signal, this.step);
    const snapshot = this.snapshot?.[signal.model];
    if (!snapshot?.row) return null;
    let peak = 0;
    for (let cell = 0; signal.size > 1 && cell < signal.size; cell++) {
      const offset = signal.place(signal.offsets, cell);
      const size = Math.abs(snapshot.row[offset]);
      peak = Math.max(peak, snapshot.peaks[offset], size < Infinity ? size : 0);
    }
    return { at: (cell) => snapshot.row[signal.place(signal.offsets, cell)], peak };
  }

  // The cell whose number is shown in the place of `cell`.
  shownCell(signal, cell) {
    return this.isRecorded(signal) ? this.recording.keptCell(signal, cell) : cell;
  }

  // The history of a line, as `times` and `values`; or null.
  history({ signal, cell }) {
    if (this.isRecorded(signal)) return this.recording.line(signal, cell);
    if (!this.result || !signal.offsets) return null;
    if (this.engine.isLate && this.result.version !== this.version) return null;
    const offset = signal.place(signal.offsets, cell);
    const loop = this.snapshot?.[signal.model];
    const values = signal.model
      ? loop?.columns.get(offset)
      : this.result.columns.get(offset)?.values;
    return values ? { values, times: signal.model ? loop.times : this.result.times.values } : null;
  }

  get events() {
    const { events, eventCount } = this.result && !this.isUntouched ? this.result : this.data;
    return { events, eventCount };
  }

  // ---- Steps

  // Whether the steps and their times are the recording's.
  get followsRecording() {
    return this.isReplay || (this.isUntouched && !this.recording.isThinned);
  }

  get lastStep() {
    if (this.isReplay || this.isUntouched) return this.recording.length - 1;
    const rows = this.result.times.values.length;
    const planned = this.result.ended ? 0 : this.data.live.models[0].clock.ticks;
    return Math.max(1, rows, planned) - 1;
  }

  get step() {
    const step = Math.min(this.wantedStep, this.lastStep);
    return this.isReplay ? this.recording.steps[placeOf(this.recording.steps, step)] : step;
  }

  // Undefined for a step that is not computed yet.
  timeOf(step) {
    const { steps, times } = this.recording;
    return this.followsRecording ? times[placeOf(steps, step)] : this.result.times.values[step];
  }

  // The step nearest to a time or, with `after`, the first that is not before it.
  stepAt(time, after = false) {
    const times = this.followsRecording ? this.recording.times : this.result.times.values;
    let place = after ? placeOf(times, time) : nearest(times, time);
    if (after && times[place] < time) place = Math.min(place + 1, times.length - 1);
    return this.followsRecording ? this.recording.steps[place] : place;
  }

  seek(step) {
    this.wantedStep = clamp(Math.round(step), 0, this.lastStep);
    this.refresh();
  }

  // In a thinned replay, to the next step that was kept.
  move(by) {
    const { steps } = this.recording;
    const next = this.isReplay && by > 0 ? steps[placeOf(steps, this.step) + 1] : 0;
    this.seek(Math.max(this.step + by, next ?? this.step));
  }

  seekRound(model, round) {
    this.rounds[model] = Math.max(0, Math.round(round));
    this.refresh();
  }

  // ---- Plotted lines

  toggleLine(signal, cell) {
    const place = this.lines.findIndex((line) => line.signal === signal && line.cell === cell);
    if (place < 0) return this.addLines(signal, [cell]);
    this.lines.splice(place, 1);
    this.refresh();
  }

  addLines(signal, cells) {
    const isNew = (cell) =>
      !this.lines.some((line) => line.signal === signal && line.cell === cell);
    const added = cells.filter(isNew);
    for (const cell of added) {
      if (this.lines.length === MOST_LINES) this.lines.shift();
      let colour = 0;
      while (this.lines.some((line) => line.colour === colour)) colour++;
      this.lines.push({ signal, cell, colour, earlier: null });
    }
    this.refresh(added.length > 0 && signal.model === 0);
  }

  // ---- Settings

  setting(position) {
    return this.edits.get(position) ?? this.numbers[position];
  }

  // One drag of a slider is one adjustment, and the run from before it stays as a faint line.
  adjust(position, value) {
    if (!this.isAdjusting) {
      for (const line of this.lines) line.earlier = this.history(line) ?? line.earlier;
      this.earlierRow = this.snapshot?.[0].row;
    }
    this.isAdjusting = true;
    if (value === this.numbers[position]) this.edits.delete(position);
    else this.edits.set(position, value);
    this.refresh(true);
  }

  // A run of one step has no plot to compare, so the numbers that changed are marked instead.
  hasChanged(signal, value) {
    if (this.lastStep !== 0 || signal.model !== 0 || !this.earlierRow) return false;
    const before = this.earlierRow[signal.offsets[0]];
    return before !== value && !Object.is(before, value); // so NaN equals NaN, and 0 equals -0
  }

  endAdjustment() {
    this.isAdjusting = false;
  }

  restore() {
    for (const line of this.lines) line.earlier = null;
    this.earlierRow = null;
    this.edits.clear();
    this.refresh(true);
  }
}
