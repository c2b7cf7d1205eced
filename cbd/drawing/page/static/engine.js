// The page's side of the worker. It sends questions, and gathers the answers into a Result.

const RESTART_AFTER = 1500; // milliseconds that a worker may stay busy with old settings
const LATE_AFTER = 150; // for which old numbers stay on show, so that quick answers do not flicker
const MOST_EVENTS = 10000;

// What is known of one run so far.
class Result {
  constructor(version) {
    this.version = version;
    this.times = new Column();
    this.columns = new Map(); // by offset
    this.events = [];
    this.eventCount = 0;
    this.ended = false;
    this.error = null;
    this.snapshot = null; // the row of each model, at the step that was asked for
  }

  add(answer) {
    this.times.add(answer.times);
    for (const [offset, values] of answer.columns) {
      if (!this.columns.has(offset)) this.columns.set(offset, new Column());
      this.columns.get(offset).add(values);
    }
    this.events = this.events.concat(answer.events.slice(0, MOST_EVENTS - this.events.length));
    this.eventCount += answer.events.length;
    this.ended = answer.ended;
    this.error = answer.error;
    this.snapshot = answer.snapshot ?? this.snapshot;
  }
}

class Engine {
  // `listener` has `answered(answer)`, `changed()`, and `failed()` if no worker will run.
  constructor(code, setup, listener) {
    this.address = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
    this.setup = setup;
    this.listener = listener;
    this.result = new Result(null);
    this.question = null;
    this.serial = 0;
    this.answered = 0;
    this.waitingSince = null; // for the rows of a step
    this.start();
  }

  get isLate() {
    return this.waitingSince !== null && performance.now() - this.waitingSince > LATE_AFTER;
  }

  get isBusy() {
    return this.answered < this.serial || !this.result.ended;
  }

  start() {
    this.worker = new Worker(this.address);
    this.worker.onmessage = ({ data }) => this.receive(data);
    this.worker.onerror = () => this.listener.failed();
    this.worker.postMessage(this.setup);
  }

  ask(question) {
    // One step may never end, as in a Loop that the last settings kept from settling.
    if (this.question && question.version !== this.question.version) {
      this.restartTimer ??= setTimeout(() => this.restart(), RESTART_AFTER);
    }
    this.waitingSince ??= this.beginWaiting();
    this.question = { ...question, serial: ++this.serial };
    this.worker.postMessage(this.question);
  }

  beginWaiting() {
    setTimeout(() => {
      if (this.isLate) this.listener.changed();
    }, 1.2 * LATE_AFTER);
    return performance.now();
  }

  restart() {
    this.restartTimer = null;
    this.worker.onmessage = null;
    this.worker.terminate();
    this.start();
    this.worker.postMessage(this.question);
  }

  receive(answer) {
    clearTimeout(this.restartTimer);
    this.restartTimer = null;
    if (answer.version !== this.question.version)
      this.restartTimer = setTimeout(() => this.restart(), RESTART_AFTER);
    if (answer.version !== this.result.version) this.result = new Result(answer.version);
    this.result.add(answer);
    this.answered = answer.serial;
    if (answer.snapshot || answer.ended)
      this.waitingSince = answer.serial < this.serial ? this.beginWaiting() : null;
    this.listener.answered(answer);
  }
}
