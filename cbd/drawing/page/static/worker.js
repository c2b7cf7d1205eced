// The thread that computes, so that the page never waits. It answers only the latest question.
//
// A question has the `version` of the settings, their `edits`, the `offsets` of the columns to keep
// in each model, and the `step` and the `rounds` whose rows are wanted.

const SLICE = 30; // milliseconds of work between answers
const WARM_UP = 800; // from the worker's start

let setup; // what the page sent first
let models;
let numbers;
let question;
let version = null;
let firstVersion;
let history;
let warmUpRun;
let hasSentSnapshot = false;
let isWorkDue = false;

// Unlike a timer, a message to itself lets other messages in without a pause.
const channel = new MessageChannel();
channel.port1.onmessage = work;

function workSoon() {
  if (!isWorkDue) channel.port2.postMessage(null);
  isWorkDue = true;
}

onmessage = ({ data }) => {
  if (setup) {
    question = data;
    hasSentSnapshot = false;
    workSoon();
  } else {
    setup = data;
    numbers = setup.numbers.slice();
    models = setup.models.map((json, i) => new Model(json, MAKERS[i], numbers));
  }
};

function work() {
  isWorkDue = false;
  if (question.version !== version) {
    version = question.version;
    firstVersion ??= version;
    numbers.set(setup.numbers);
    for (const [position, value] of question.edits) numbers[position] = value;
    history = new History(models[0], question.offsets[0]);
  }
  if (history.ended && hasSentSnapshot) return warmUp();
  const wasOver = history.ended;
  const deadline = performance.now() + SLICE;
  history.go(() => performance.now() < deadline);
  const answer = { version, serial: question.serial, ...history.take() };
  const isReached = history.ended || question.step < history.rows;
  if (isReached && (!hasSentSnapshot || (history.ended && !wasOver))) {
    if (history.rows > 0) answer.snapshot = snapshot(Math.min(question.step, history.rows - 1));
    hasSentSnapshot = true;
  }
  if (history.ended && !wasOver && question.verify) answer.divergence = divergence();
  postMessage(answer);
  workSoon();
}

// A browser optimises code only after it has run for a while. So a new page repeats its run a few
// times, and the first move of a slider is then as quick as the rest.
function warmUp() {
  if (question.version !== firstVersion || performance.now() > WARM_UP) return;
  const deadline = performance.now() + SLICE / 4;
  if (!warmUpRun || warmUpRun.ended) warmUpRun = new History(models[0], question.offsets[0]);
  warmUpRun.go(() => performance.now() < deadline);
  workSoon();
}

// Each model's row: the diagram's at a step, and each Loop's at a round of that step.
function snapshot(step) {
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
function divergence() {
  let row;
  let last = null;
  for (const [step, offset, value, tolerance] of setup.checkValues) {
    if (step >= history.rows) return history.rows;
    if (step !== last) row = history.rowAt(step);
    last = step;
    if (!(Math.abs(row[offset] - value) <= tolerance)) return step;
  }
  return history.rows === setup.steps ? null : setup.steps;
}
