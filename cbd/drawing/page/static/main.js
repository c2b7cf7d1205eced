// The page starts here. It makes the parts, gives the keys their commands, and paints.
//
// The Session holds all that the user has chosen: the step, the settings and the plotted lines. It
// gets its numbers from the Recording (the trace), or from the Engine, which asks a worker to run
// the diagram (worker.js, driver.js). After any change, `paint` has each part read the Session:
//
//   stage.js, camera.js    the drawing, with its values; pan and zoom
//   transport.js           Play, and the step slider
//   controls.js            the sliders and pixels that change the run
//   charts.js, plot.js     the plots
//   pictures.js, plane.js  heat maps, and the plane of a network's two inputs
//   events.js, address.js  the list of events; the part of the address after #

const PANEL = { width: 430, height: 300 }; // pixels, beside the drawing or below it
const BARS = 130; // the height of the header and the footer
const LEGIBLE = 0.75; // pixels a point, at which all of a drawing's print can be read

const data = JSON.parse(new TextDecoder().decode(await unpacked($("data").textContent)));
const numbers = new Float64Array(await unpacked(data.numbers));
const recording = new Recording(
  data.recording,
  new Float64Array(await unpacked(data.recording.numbers)),
);
const workerCode = data.live && (await unpacked(data.live.worker));

let isPaintDue = false;
const session = new Session(data, numbers, recording, paintSoon);
const pictures = new Pictures(session);
const stage = new Stage(session, pictures, (view) => address.push(() => enter(view)));
const transport = new Transport(session, stage);
const charts = new Charts(session);
const eventList = new EventList(session);
const plane = data.plane && new Plane(session);
// A pattern that is held for the whole run is what the run starts from, so the run is played.
const controls = new Controls(session, (pattern) => {
  if (!pattern.stride) transport.playFromStart();
});
const address = new Address(session, stage, controls.all);

function enter(view) {
  stage.enter(view);
  const pictured = [...pictures.figures.keys()].map((signal) => signal.model);
  session.wantedModels = new Set([...stage.loops, ...pictured].filter(Boolean));
  session.refresh();
}

// However many things change at once, the page is painted once.
function paintSoon() {
  if (!isPaintDue) requestAnimationFrame(paint);
  $("side").ariaBusy = true;
  isPaintDue = true;
}

function paint() {
  isPaintDue = false;
  const pending = stage.pendingSignals;
  stage.show();
  transport.show();
  pictures.show(pending);
  controls.show();
  plane?.show();
  charts.show(transport.stride, pending);
  eventList.show();
  stage.camera.showCropping();
  $("notice").textContent = notice();
  $("hint").textContent = stage.hint || hint();
  const notes = [...stage.view.notes, ...data.notes, ...(session.isReplay ? recording.notes : [])];
  $("notes").textContent = notes.join(" ");
  $("side").ariaBusy = Boolean(session.engine?.isBusy);
  address.writeSoon();
}

function notice() {
  if (session.reason)
    return `This is a replay with its controls locked, because ${session.reason}.`;
  if (session.isReplay && session.engine) {
    const cause = session.engine.result.error ?? "Rounding can cause that.";
    return (
      `This is a replay: the browser's own run differs from it by step ${session.divergence}. ` +
      `${cause} Change a setting to see the browser's run.`
    );
  }
  return session.result?.error ?? "";
}

function hint() {
  if (!data.hasTrace) return "Click a shaded box to open it. This drawing was given no values.";
  const { result } = session;
  if (session.engine?.isLate && result?.ended) return "Computing.";
  if (result && !result.ended) return `Computing: ${result.times.values.length} steps so far.`;
  const usual = "Click a wire or a cell to plot it, and a shaded box to open it.";
  if (!session.engine || data.controls.length > 0 || data.plotted.length === 0) return usual;
  return `${usual} A number gets a slider once it has a name, as in d.parameter("k", 4).`;
}

// Each command has the id of its button, if it has one, and its keys.
const { camera } = stage;
const commands = [
  ["before", ["ArrowLeft"], () => transport.move(-1)],
  ["after", ["ArrowRight"], () => transport.move(1)],
  ["", ["Home"], () => transport.seek(0)],
  ["", ["End"], () => transport.seek(Infinity)],
  ["play", [" "], () => transport.play()],
  ["next", ["ArrowDown"], () => stage.follow(1)],
  ["previous", ["ArrowUp"], () => stage.follow(-1)],
  ["", ["Escape", "Backspace"], () => stage.leave()],
  ["in", ["+", "="], () => camera.zoom(1.3)],
  ["out", ["-"], () => camera.zoom(1 / 1.3)],
  ["fit", ["0"], () => camera.fit()],
  ["", ["Shift ArrowLeft"], () => camera.pan(-80, 0)],
  ["", ["Shift ArrowRight"], () => camera.pan(80, 0)],
  ["", ["Shift ArrowUp"], () => camera.pan(0, -80)],
  ["", ["Shift ArrowDown"], () => camera.pan(0, 80)],
  ["panel", ["p", "P"], () => ($("side").hidden = !$("side").hidden)],
  ["theme", ["d", "D"], () => document.documentElement.classList.toggle("dark")],
];
for (const [id, , action] of commands) $(id)?.addEventListener("click", action);

// Whether the element that has the focus has its own use for a key.
function isTaken({ key, target, defaultPrevented }) {
  if (defaultPrevented || target.matches("input[type=text], select")) return true;
  if (target.matches("input[type=range]:not(#slider)")) return /Arrow|Home|End/.test(key);
  if (key === " ") return target.matches("button, summary, [type=checkbox]");
  return key === "Escape" && $("help").offsetWidth > 0;
}

document.onkeydown = (event) => {
  const key = event.shiftKey && event.key.startsWith("Arrow") ? `Shift ${event.key}` : event.key;
  const [, , action] = commands.find(([, keys]) => keys.includes(key)) ?? [];
  if (!action || isTaken(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};

// A wide, flat drawing is better with the panel below it than beside it.
function arrange() {
  const { width, height } = camera.whole;
  const room = innerHeight - BARS;
  const beside = Math.min((innerWidth - PANEL.width) / width, room / height);
  const above = Math.min(innerWidth / width, (room - PANEL.height) / height);
  // A panel below has more room, which is worth a slightly smaller drawing if it is legible.
  const isWorthIt = above > LEGIBLE && above > 0.8 * beside;
  document.body.classList.toggle("stacked", data.hasTrace && (above > beside || isWorthIt));
}

function followAddress() {
  enter(address.read());
  session.refresh(true);
  if (address.isOwn) history.replaceState({}, ""); // it has been read
}

// Back and Forward move between boxes, and leave the step and the settings as they are now.
window.onpopstate = () => {
  const view = new URLSearchParams(location.hash.slice(1)).get("view") ?? 0;
  if (history.state && data.views[view]) enter(+view);
  else followAddress();
};

function addFirstPictures() {
  const withPixels = controls.all.filter((control) => control.pixels);
  const patterns = new Set(withPixels.map((control) => control.path));
  for (const { name, signal, asked } of data.pictures) {
    if (signal === null || patterns.has(name)) continue;
    pictures.add($(asked ? "patterns" : "pictures"), session.signals[signal], name, !asked);
  }
}

function addFirstLines() {
  for (const number of data.plotted) {
    const signal = session.signals[number];
    if (signal) session.addLines(signal, firstCells(signal));
  }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.classList.toggle("dark", prefersDark);
addFirstPictures();
if (data.hasTrace) addFirstLines();
stage.index = 0;
address.initial = address.text();
if (workerCode) session.connect(workerCode);
followAddress();
arrange();
camera.start();
window.onresize = arrange;
new ResizeObserver(paintSoon).observe($("side"));
globalThis.session = session; // for the browser's console, and for tests
