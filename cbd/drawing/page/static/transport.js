// Moving through the run: the slider, the typed step and time, Play, and the rounds of Loops.

const PLAY_TIME = 10000; // milliseconds, for a run of many steps
const MANY_EPOCHS = 20; // from which a run is at first shown epoch by epoch
const FRAME_TIME = 40;
const SLOWEST = 600; // for one step, or one block of the schedule

class Transport {
  constructor(session, stage) {
    this.session = session;
    this.stage = stage;
    this.timer = null;
    this.rounds = new Map(); // the row of controls for each Loop on show
    const isSingle = (session.data.live?.models[0].clock.ticks ?? session.recording.length) === 1;
    for (const element of document.querySelectorAll("#transport, .clock"))
      element.hidden = isSingle;
    $("by-epoch").hidden = session.data.epoch === 1;
    $("epochs").checked = session.recording.length >= MANY_EPOCHS * session.data.epoch;
    $("epochs").onchange = session.changed;
    $("slider").oninput = () => this.seek(+$("slider").value);
    onNumber($("step"), (step) => this.seek(step), session.changed);
    onNumber($("time"), (time) => this.seek(session.stepAt(time)), session.changed);
  }

  // The steps that count as one.
  get stride() {
    return $("epochs").checked ? this.session.data.epoch : 1;
  }

  seek(step) {
    this.stage.turn = null;
    this.session.seek(step);
  }

  move(by) {
    const { session, stride } = this;
    const whole = by > 0 ? Math.floor(session.step / stride) : Math.ceil(session.step / stride);
    this.stage.turn = null;
    session.move((whole + by) * stride - session.step);
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = null;
    this.session.changed();
  }

  // While the schedule is followed, it goes block by block.
  play() {
    if (this.timer) return this.pause();
    if (this.session.step === this.session.lastStep && this.stage.turn === null) this.seek(0);
    this.wait();
    this.session.changed();
  }

  playFromStart() {
    this.pause();
    this.seek(0);
    this.wait();
  }

  wait() {
    const each =
      this.stage.turn === null ? (PLAY_TIME * this.stride) / this.session.lastStep : SLOWEST;
    this.timer = setTimeout(() => this.advance(), clamp(each, FRAME_TIME, SLOWEST));
  }

  advance() {
    const { session, stage } = this;
    if (session.result && session.engine.waitingSince !== null) return this.wait();
    if (stage.turn !== null) stage.follow(1);
    else this.move(Math.ceil((session.lastStep / this.stride) * (FRAME_TIME / PLAY_TIME)));
    if (session.step === session.lastStep && stage.turn === null) this.pause();
    else this.wait();
  }

  show() {
    const { step, lastStep, data } = this.session;
    const time = this.session.timeOf(step);
    $("slider").max = lastStep;
    $("slider").value = step;
    $("slider").ariaValueText = `step ${step}`;
    showIn($("step"), step);
    showIn($("time"), time === undefined ? "" : +time.toPrecision(8));
    $("epoch").value = Math.floor(step / data.epoch);
    $("play").textContent = this.timer ? "Pause" : "Play";
    this.showRounds();
  }

  showRounds() {
    const { session } = this;
    for (const [model, row] of this.rounds)
      row.hidden = !session.wantedModels.has(model) || !session.result;
    for (const model of session.result ? session.wantedModels : []) {
      if (!this.rounds.has(model)) this.addRounds(model);
      const snapshot = session.result.snapshot?.[model];
      if (!snapshot) continue;
      const [, slider, output] = this.rounds.get(model).children;
      slider.max = snapshot.times.length - 1;
      slider.value = snapshot.round;
      output.value = `round ${snapshot.round} of 0 … ${slider.max}`;
    }
  }

  addRounds(model) {
    const { name } = this.session.data.live.models[model];
    const slider = html("input", { type: "range", min: 0, ariaLabel: `Round of ${name}` });
    // At its end, the slider stays at the last round however many there are.
    slider.oninput = () =>
      this.session.seekRound(model, slider.value === slider.max ? Infinity : +slider.value);
    this.rounds.set(
      model,
      html("div", { className: "rounds" }, html("span", {}, name), slider, html("output")),
    );
    $("transport").after(this.rounds.get(model));
  }
}
