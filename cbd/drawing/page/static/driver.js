// Runs a model's stepper one step at a time, as cbd/run/driver.py runs a back end.

// A diagram, with a stepper for each of its methods. All that feeds it is in `numbers`.
class Model {
  constructor(json, makers, numbers) {
    Object.assign(this, json, { makers, numbers });
    this.built = [];
    this.log = null; // hears each entry of the event log
  }

  // The stiff method's stepper is made only for a run that needs it.
  stepper(method) {
    this.built[method] ??= {
      ...this.steppers[method],
      ...this.makers[method]((entry) => this.log(entry)),
    };
    return this.built[method];
  }

  // A Loop's body takes its inputs from a row of the diagram around it.
  takeFrom(row) {
    for (const [offset, position, size] of this.links) {
      this.numbers.set(row.subarray(offset, offset + size), position);
    }
  }

  timeOf(tick) {
    const { dt, ticks, last, times } = this.clock;
    if (times !== null) return this.numbers[times + tick];
    return tick === ticks - 1 ? last : tick * dt;
  }
}

// How far a run has come. `between` is the time of its state, if that is no tick.
const START = { state: null, method: 0, rows: 0, ticks: 0, between: null, ended: false };

class Run {
  constructor(model, from = START) {
    this.model = model;
    this.at = { ...from };
    this.events = []; // each is a name and a time
    this.error = null;
  }

  // Go on until the end, or until `more()` is false. `keep(row, time)` sees each new row.
  go(more, keep) {
    this.load(this.at.state);
    this.model.log = (entry) => {
      const [time, ...happened] = entry;
      this.stepper.events.forEach((name, i) => {
        if (happened[i]) this.events.push([name, time]);
      });
    };
    while (!this.at.ended && more()) this.step(keep);
    this.at = this.checkpoint();
  }

  // A place from which another Run can go on.
  checkpoint() {
    return { ...this.at, state: this.stepper.state.slice() };
  }

  load(state) {
    this.stepper = this.model.stepper(this.at.method);
    const { sources } = this.stepper;
    if (state) this.stepper.state.set(state);
    this.samples = sources.filter((source) => source.stride > 0);
    this.clocks = sources.filter((source) => source.clock);
    this.copyIn(sources.filter((source) => source.stride === 0));
    this.span = this.onTick = null;
  }

  // Copy this tick's inputs from the page's numbers into the stepper.
  copyIn(sources) {
    const { given } = this.stepper;
    const { numbers } = this.model;
    for (const { at, position, size, width, stride, order } of sources) {
      for (let done = 0; done < size; done += width) {
        const place = stride * this.at.ticks + done;
        const first = position + (order === null ? place : width * numbers[order + place / width]);
        for (let i = 0; i < width; i++) given[at + done + i] = numbers[first + i];
      }
    }
  }

  step(keep) {
    const { at, stepper, model } = this;
    const onTick = at.ticks < model.clock.ticks;
    const time = onTick ? model.timeOf(at.ticks) : model.clock.short;
    this.feed(time, onTick);
    if (at.rows === 0 && at.ticks === 0) stepper.start();
    stepper.step();
    if (stepper.failed()) return this.fail(time);

    // An adaptive solver may pause before the tick, as when it finds the system stiff.
    const { report, state } = stepper;
    const stopped = stepper.verdict[0] !== 0;
    const reports = (name) => stopped && report !== null && state[report[name]] !== 0;
    const paused = stopped && report !== null && !reports("arrived");
    at.ended = report === null ? stopped : reports("ended") || reports("asked_to_stop");
    if (paused) at.between = state[report.time];
    else at.between = onTick ? null : time;
    if (at.between === null) at.ticks++;
    const isRow = (!paused && at.ticks > model.clock.unwanted) || at.ended;
    if (reports("too_stiff")) this.turnStiff();
    if (!isRow) return;
    at.rows++;
    at.ended ||= !onTick || (at.ticks === model.clock.ticks && model.clock.short === null);
    keep(stepper.row, at.between ?? time);
  }

  // What is the same at every step is prepared again only if the step's length changes.
  feed(time, onTick) {
    const { at, stepper, model } = this;
    let span = model.clock.dt;
    if (at.ticks === 0) span = 0;
    else if (at.between !== null || !onTick)
      span = time - (at.between ?? model.timeOf(at.ticks - 1));
    if (onTick) this.copyIn(this.samples);
    for (const source of this.clocks)
      stepper.given[source.at] = this.reading(source.clock, time, span, onTick);
    if (span !== this.span || onTick !== this.onTick) stepper.prepare();
    this.span = span;
    this.onTick = onTick;
  }

  // The value of one of the clock's blocks.
  reading(clock, time, span, onTick) {
    if (clock === "Time") return time;
    if (clock === "Tick") return this.at.ticks;
    if (clock === "Age") return this.at.ticks + this.model.clock.age;
    if (clock === "Span") return span;
    if (clock === "OnTick") return onTick ? 1 : 0;
    return this.model.clock.dt;
  }

  // Go on with the stiff method, from the same state.
  turnStiff() {
    const old = this.stepper;
    if (this.model.steppers.length === 1) {
      return this.end("The system turns stiff, and is too large for the browser's stiff solver.");
    }
    this.at.method = 1;
    this.load(null);
    this.stepper.state.fill(0);
    old.lasting.forEach((cell, i) => {
      this.stepper.state[this.stepper.lasting[i]] = old.state[cell];
    });
  }

  fail(time) {
    const { row, verdict, checks, failures } = this.stepper;
    const [, check, kind, element, solverTime] = verdict;
    const short = (value) => +value.toPrecision(7);
    const when = `at step ${this.at.rows} (t = ${short(time)})`;
    if (failures[kind]) {
      const [, before, after] = failures[kind].findLast(([first]) => first <= Math.max(0, element));
      return this.end(before + short(solverTime) + after);
    }
    if (check) return this.end(`A check failed ${when}. ${checks[check - 1]}`);
    const isBad = ([offset, size]) => !row.subarray(offset, offset + size).every(Number.isFinite);
    const [, , name] = this.model.nanCandidates.find(isBad) ?? [];
    const first = name ? ` The first in that step was ${name}.` : "";
    this.end(`A signal became infinite or NaN ${when}.${first}`);
  }

  end(error) {
    this.error = error;
    this.at.ended = true;
  }
}

const MOST_CHECKPOINTS = 128;
const CHECKPOINT_NUMBERS = 4e6;

// A run that keeps some columns, and can give any of its rows by running again from a checkpoint.
class History {
  constructor(model, offsets) {
    this.model = model;
    this.offsets = offsets;
    this.run = new Run(model);
    this.checkpoints = [START]; // one every `spacing` rows
    this.spacing = 1;
    this.peaks = null; // the largest size of each number, over the rows at the checkpoints
    this.times = [];
    this.columns = offsets.map(() => []);
  }

  get rows() {
    return this.run.at.rows;
  }

  get ended() {
    return this.run.at.ended;
  }

  go(more) {
    this.run.go(more, (row, time) => {
      this.times.push(time);
      for (let i = 0; i < this.offsets.length; i++) this.columns[i].push(row[this.offsets[i]]);
      if (this.rows % this.spacing === 0) this.addCheckpoint(row);
    });
  }

  // What was recorded since the last call.
  take() {
    const news = {
      times: Float64Array.from(this.times),
      columns: new Map(
        this.offsets.map((offset, i) => [offset, Float64Array.from(this.columns[i])]),
      ),
      events: this.run.events.splice(0),
      ended: this.ended,
      error: this.run.error,
    };
    this.times = [];
    this.columns = this.offsets.map(() => []);
    return news;
  }

  rowAt(number) {
    const again = new Run(this.model, this.checkpoints[Math.floor(number / this.spacing)]);
    let found = null;
    again.go(
      () => found === null,
      (row) => {
        if (again.at.rows > number) found = row.slice();
      },
    );
    return found;
  }

  addCheckpoint(row) {
    this.peaks ??= new Float64Array(row.length);
    for (let i = 0; i < row.length; i++) {
      if (Number.isFinite(row[i])) this.peaks[i] = Math.max(this.peaks[i], Math.abs(row[i]));
    }
    this.checkpoints.push(this.run.checkpoint());
    const most = Math.min(MOST_CHECKPOINTS, 2 + CHECKPOINT_NUMBERS / this.run.stepper.state.length);
    if (this.checkpoints.length > most) {
      this.checkpoints = this.checkpoints.filter((_, i) => i % 2 === 0);
      this.spacing *= 2;
    }
  }
}
