// The address keeps the view, the step, the plotted lines and the settings, so it can be shared.
// It looks like #view=2&step=40&plot=3,0&set=kp,0,4.5: a line is a signal and a cell, and a setting
// is a control, a place among its numbers, and a value.

const WRITE_DELAY = 200; // milliseconds; browsers limit how often an address may change

function wholeNumber(words) {
  return /^\d+$/.test(words) ? +words : undefined;
}

class Address {
  constructor(session, stage, controls) {
    this.session = session;
    this.stage = stage;
    this.controls = controls;
    this.isOwn = location.protocol !== "about:"; // inside a notebook, the page has no address
    this.timer = null;
    this.initial = null; // what the page shows with an empty address
  }

  text() {
    const { session } = this;
    const parts = [`view=${this.stage.index}`, `step=${session.wantedStep}`];
    const lines = session.lines.map(({ signal, cell }) => `${signal.number},${cell}`);
    parts.push(`plot=${lines.join(";")}`);
    for (const [model, round] of Object.entries(session.rounds))
      parts.push(`round=${model},${round}`);
    for (const [position, value] of session.edits) {
      const control = this.controls.find((each) => this.placeIn(each, position) !== null);
      const words = `${control.path},${this.placeIn(control, position)},${value}`;
      parts.push(`set=${encodeURIComponent(words).replaceAll("%2C", ",")}`);
    }
    return `#${parts.join("&")}`;
  }

  // How many numbers each member of a control has, over the whole run.
  lengthOf(control) {
    return control.stride
      ? control.stride * this.session.data.live.models[0].clock.ticks
      : control.each;
  }

  // Which of a control's numbers is at a position in the store, or null.
  placeIn(control, position) {
    const length = this.lengthOf(control);
    const member = control.positions.findIndex(
      (first) => first <= position && position < first + length,
    );
    return member < 0 ? null : member * length + position - control.positions[member];
  }

  // Set the session from the address, and return the view that it names.
  // Anyone may have written an address, so what does not fit the page is ignored.
  read() {
    const { session } = this;
    const query = new URLSearchParams((location.hash || this.initial).slice(1));
    session.wantedStep = wholeNumber(query.get("step")) ?? session.data.start;
    this.readRounds(query.getAll("round"));
    this.readSettings(session.engine ? query.getAll("set") : []);
    if (query.has("plot")) this.readLines(query.get("plot").split(";"));
    const view = wholeNumber(query.get("view"));
    return view < session.data.views.length ? view : 0;
  }

  readRounds(pairs) {
    this.session.rounds = {};
    for (const pair of pairs) {
      const [model, round] = pair.split(",").map(wholeNumber);
      if (model && round !== undefined) this.session.rounds[model] = round;
    }
  }

  readSettings(settings) {
    this.session.edits.clear();
    for (const words of settings) {
      const [, path, place, value] = words.match(/^(.*),(\d+),([^,]+)$/s) ?? [];
      const control = this.controls.find((each) => each.path === path);
      if (!control) continue;
      const length = this.lengthOf(control);
      const first = control.positions[Math.floor(place / length)];
      if (first === undefined || parsed(value) === null) continue;
      this.session.edits.set(first + (place % length), parsed(value));
    }
  }

  readLines(pairs) {
    this.session.lines = [];
    for (const pair of pairs) {
      const [number, cell] = pair.split(",").map(wholeNumber);
      const signal = this.session.signals[number];
      if (signal && cell < signal.size) this.session.addLines(signal, [cell]);
    }
  }

  // Entering a box is a new page in the browser's history, and any other change is not.
  push(enter) {
    this.write();
    enter();
    if (this.isOwn) history.pushState({}, "", this.text());
  }

  write() {
    clearTimeout(this.timer);
    this.timer = null;
    const text = this.text();
    if (this.isOwn && text !== (location.hash || this.initial))
      history.replaceState(history.state, "", text);
  }

  writeSoon() {
    this.timer ??= setTimeout(() => this.write(), WRITE_DELAY);
  }
}
