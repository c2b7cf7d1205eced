// The address keeps the view, the step, the plotted lines and the settings, so it can be shared.
// It looks like #view=2&step=40&plot=3,0&set=kp,0,4.5: a line is a signal and a cell, and a setting
// is a control, a place among its numbers, and a value.

const QUIET = 200; // milliseconds; browsers limit how often an address may change

class Address {
  constructor(session, stage, controls) {
    this.session = session;
    this.stage = stage;
    this.controls = controls;
    this.isOwn = location.protocol !== "about:"; // inside a notebook, the page has no address
    this.timer = null;
    this.atFirst = null; // what the page shows with an empty address
  }

  text() {
    const { session } = this;
    const parts = [`view=${this.stage.index}`, `step=${session.wantedStep}`];
    parts.push(
      `plot=${session.lines.map(({ signal, cell }) => `${signal.number},${cell}`).join(";")}`,
    );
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

  placeIn(control, position) {
    const length = this.lengthOf(control);
    const member = control.positions.findIndex(
      (first) => first <= position && position < first + length,
    );
    return member < 0 ? null : member * length + position - control.positions[member];
  }

  // Anyone may have written an address, so what does not fit the page is passed over.
  read() {
    const { session } = this;
    const query = new URLSearchParams((location.hash || this.atFirst).slice(1));
    const whole = (words) => (/^\d+$/.test(words) ? +words : undefined);
    const view = whole(query.get("view"));
    session.wantedStep = whole(query.get("step")) ?? session.data.start;
    session.rounds = {};
    for (const [model, round] of query.getAll("round").map((pair) => pair.split(",").map(whole))) {
      if (model && round !== undefined) session.rounds[model] = round;
    }
    session.edits.clear();
    for (const words of session.engine ? query.getAll("set") : []) {
      const [, path, place, value] = words.match(/^(.*),(\d+),([^,]+)$/s) ?? [];
      const control = this.controls.find((each) => each.path === path);
      const first = control?.positions[Math.floor(place / this.lengthOf(control))];
      if (first === undefined || parsed(value) === null) continue;
      session.edits.set(first + (place % this.lengthOf(control)), parsed(value));
    }
    if (query.has("plot")) session.lines = [];
    for (const [number, cell] of (query.get("plot") ?? "")
      .split(";")
      .map((pair) => pair.split(",").map(whole))) {
      if (cell < session.signals[number]?.size) session.addLines(session.signals[number], [cell]);
    }
    return view < session.data.views.length ? view : 0;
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
    if (this.isOwn && text !== (location.hash || this.atFirst))
      history.replaceState(history.state, "", text);
  }

  writeSoon() {
    this.timer ??= setTimeout(() => this.write(), QUIET);
  }
}
