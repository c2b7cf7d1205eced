// The thread that computes, so that the page never waits. It answers only the latest question.
//
// A question has the `version` of the settings, their `edits`, the `offsets` of the columns to keep
// in each model, and the `step` and the `rounds` whose rows are wanted.

const SLICE = 30; // milliseconds of work between answers
const WARM_UP = 800; // from the worker's start

let setup; // what the page sent first
let models, numbers;
let question;
let version = null;
let firstVersion;
let history, rehearsal;
let looked = false;
let waiting = false;

// Unlike a timer, a message to itself lets other messages in without a pause.
const alarm = new MessageChannel();
alarm.port1.onmessage = work;

function workSoon() {
  if (!waiting) alarm.port2.postMessage(null);
  waiting = true;
}

onmessage = ({ data }) => {
  if (setup) {
    question = data;
    looked = false;
    workSoon();
  } else {
    setup = data;
    numbers = setup.numbers.slice();
    models = setup.models.map((facts, i) => new Model(facts, MAKERS[i], numbers));
  }
};

function work() {
  waiting = false;
  if (question.version !== version) {
    version = question.version;
    firstVersion ??= version;
    numbers.set(setup.numbers);
    for (const [position, value] of question.edits) numbers[position] = value;
    history = new History(models[0], question.offsets[0]);
  }
  if (history.ended && looked) return warmUp();
  const wasOver = history.ended;
  const deadline = performance.now() + SLICE;
  history.go(() => performance.now() < deadline);
  const answer = { version, serial: question.serial, ...history.take() };
  const isReached = history.ended || question.step < history.rows;
  if (isReached && (!looked || (history.ended && !wasOver))) {
    if (history.rows > 0) answer.look = look(Math.min(question.step, history.rows - 1));
    looked = true;
  }
  if (history.ended && !wasOver && question.verify) answer.departure = departure();
  postMessage(answer);
  workSoon();
}

// A browser compiles code well only once it has run for a while. So that the first move of a slider
// is as quick as the rest, the run is made again for nothing, while the page is still new.
function warmUp() {
  if (question.version !== firstVersion || performance.now() > WARM_UP) return;
  const deadline = performance.now() + SLICE / 4;
  if (!rehearsal || rehearsal.ended) rehearsal = new History(models[0], question.offsets[0]);
  rehearsal.go(() => performance.now() < deadline);
  workSoon();
}

// Each model's row: the diagram's at a step, and each Loop's at a round of that step.
function look(step) {
  const views = [{ row: history.rowAt(step), peaks: history.peaks, round: step }];
  models.forEach((model, i) => {
    const outer = views[model.parent];
    if (!outer?.row || !question.offsets[i]) return;
    model.takeFrom(outer.row);
    const inner = new History(model, question.offsets[i]);
    inner.go(() => true);
    const round = Math.min(question.rounds[i] ?? Infinity, inner.rows - 1);
    views[i] = {
      row: round < 0 ? null : inner.rowAt(round),
      peaks: inner.peaks,
      round,
      ...inner.take(),
    };
  });
  return views;
}

// The step by which this run is seen to differ from the trace that the page was given, or null.
function departure() {
  let row;
  let last = null;
  for (const [step, offset, value, room] of setup.witnesses) {
    if (step >= history.rows) return history.rows;
    if (step !== last) row = history.rowAt(step);
    last = step;
    if (!(Math.abs(row[offset] - value) <= room)) return step;
  }
  return history.rows === setup.steps ? null : setup.steps;
}
