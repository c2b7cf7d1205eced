// What is on show, and the controls that change it. Nothing is computed here: it was all recorded.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const series = new Map(Object.entries(data.series).map(([key, each]) => [key, new Series(each)]));
const drawings = document.querySelectorAll("template");
const camera = new Camera($("stage"));
const lastFrame = data.steps.length - 1;

let view; // the drawing on show
let slots; // its rooms for values
let frame = data.start; // a place in data.steps
let turn = null; // a place in the view's schedule, or null for the whole step
let chosen, plot, timer;

function enter(index) {
  const left = data.views.indexOf(view);
  view = data.views[index];
  turn = null;
  $("stage").replaceChildren(drawings[index].content.cloneNode(true));
  camera.look($("stage").firstElementChild);
  for (const [id, inner] of Object.entries(view.boxes)) {
    $(id).classList.add("box");
    activate($(id), `Open ${data.views[inner].name}`, () => enter(inner));
    if (inner === left) $(id).focus();
  }
  slots = Object.keys(view.nets).flatMap(prepareNet);
  $("trail").replaceChildren(...trail(index));
  $("trail").lastChild.disabled = true;
  $("notes").textContent = [...view.notes, ...data.notes].join(" ");
  choose(data.times && view.result);
}

function trail(index) {
  const { name, parent } = data.views[index];
  const button = html("button", { onclick: () => enter(index) }, name);
  return parent === null ? [button] : [...trail(parent), html("span", {}, "›"), button];
}

function activate(element, label, action) {
  element.classList.add("target");
  element.tabIndex = 0;
  element.role = "button";
  element.ariaLabel = label;
  element.onclick = action;
  element.addEventListener("keydown", (event) => event.key === "Enter" && action());
  element.addEventListener("focus", () => element.matches(":focus-visible") && camera.reveal(element));
}

// Lay a wide path under a net's wires, to be clicked, and clear the room for its value.
function prepareNet(id) {
  const paths = [...document.querySelectorAll(`.edge.${id} > path`)];
  const halo = shape("path", { id, class: "halo", d: paths.map((path) => path.getAttribute("d")).join("") });
  document.querySelector(".node:not(.frame)").before(halo);
  activate(halo, `Plot ${view.nets[id].name}`, () => choose(id));
  const element = $(`${id}-value`);
  if (!element) return [];
  const { x, y, width, height } = element.getBBox();
  const fill = element.firstElementChild.getAttribute("stroke");
  element.classList.add("value", "target");
  element.onclick = halo.onclick;
  element.replaceChildren();
  const values = series.get(view.nets[id].series);
  return values ? [{ element, values, fill, box: { x, y, width, height } }] : [];
}

function choose(id) {
  chosen = view.nets[id];
  for (const halo of document.querySelectorAll(".halo")) halo.classList.toggle("chosen", halo.id === id);
  const values = series.get(chosen?.series);
  plot = values && data.times ? new Plot(values, data.times, data.held, seek) : null;
  let hint = "Click a wire to plot it, or a shaded box to open it.";
  if (!data.times) hint = "Click a shaded box to open it. This drawing was given no values.";
  else if (chosen && !chosen.series) hint = "It was not recorded. Simulate with record=True.";
  else if (chosen && !values) hint = "It was left out to save room.";
  else if (plot?.count < values?.size) hint = `${plot.count} of its numbers are plotted.`;
  $("plot").replaceChildren(plot?.element ?? "", html("p", {}, hint));
  show();
}

function show() {
  for (const { element, values, fill, box } of slots) {
    const label = () => shape("text", { x: box.x, y: box.y + 9.5, fill }, number(values.at(frame)[0]));
    element.replaceChildren(values.size > 1 ? values.picture(frame, box) : label());
  }
  $("slider").value = frame;
  $("clock").value = data.times ? `step ${data.steps[frame]}, t = ${number(data.times[frame], 6)}` : "";
  $("slider").ariaValueText = $("clock").value;
  $("signal").textContent = chosen ? stated(chosen) : "";
  plot?.show(frame);
  const pictured = new Map([...data.pictures, chosen ?? {}].map((each) => [each.series, each.name]));
  const arrays = [...pictured].filter(([key]) => series.get(key)?.size > 1);
  $("pictures").replaceChildren(...arrays.map(([key, name]) => series.get(key).figure(frame, name)));
  showTurn();
}

function stated(net) {
  const values = series.get(net.series);
  return values?.size === 1 ? `${net.name} = ${number(values.at(frame)[0], 6)}` : net.name;
}

// Light the block whose turn it is, and fade what is not computed yet.
function showTurn() {
  const { schedule } = view;
  for (const element of $("stage").querySelectorAll(".current, .pending")) {
    element.classList.remove("current", "pending");
  }
  $("turn").value = "Follow the schedule within this step.";
  if (turn === null) return;
  for (const id of schedule.slice(turn + 1).flatMap((later) => later.nets)) {
    for (const element of document.querySelectorAll(`.${id}, #${id}`)) element.classList.add("pending");
  }
  const { item, nets } = schedule[turn];
  $(item).classList.add("current");
  camera.reveal($(item));
  const results = nets.map((id) => stated(view.nets[id])).join(", ");
  $("turn").value = `${turn + 1} of ${schedule.length}: ${results}`;
}

function seek(wanted) {
  frame = Math.max(0, Math.min(wanted, lastFrame));
  turn = null;
  show();
}

// After a step's last block comes the first block of the next.
function follow(by) {
  const count = view.schedule.length;
  turn = turn === null ? (by > 0 ? 0 : count - 1) : turn + by;
  if (turn < 0 || turn >= count) {
    const more = count > 0 && frame + by >= 0 && frame + by <= lastFrame;
    turn = more ? (turn + count) % count : null;
    frame += more ? by : 0;
  }
  show();
}

// A run plays in about ten seconds. While the schedule is followed, it goes block by block.
function play() {
  if (timer) timer = clearInterval(timer);
  else {
    if (frame === lastFrame && turn === null) seek(0);
    const pause = turn === null ? Math.max(40, Math.min(700, 10000 / lastFrame)) : 700;
    timer = setInterval(() => {
      if (turn === null) seek(frame + Math.ceil(lastFrame / 250));
      else follow(1);
      if (frame === lastFrame && turn === null) play();
    }, pause);
  }
  $("play").textContent = timer ? "Pause" : "Play";
}

// Each command has the id of its button, if it has one, and its keys.
const commands = [
  ["before", ["ArrowLeft"], () => seek(frame - 1)],
  ["after", ["ArrowRight"], () => seek(frame + 1)],
  ["", ["Home"], () => seek(0)],
  ["", ["End"], () => seek(lastFrame)],
  ["play", [" "], play],
  ["next", ["ArrowDown"], () => follow(1)],
  ["previous", ["ArrowUp"], () => follow(-1)],
  ["", ["Escape", "Backspace"], () => view.parent === null || enter(view.parent)],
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
document.onkeydown = (event) => {
  const key = event.shiftKey && event.key.startsWith("Arrow") ? `Shift ${event.key}` : event.key;
  const [, , action] = commands.find(([, keys]) => keys.includes(key)) ?? [];
  const taken = key === " " ? event.target.matches("button") : key === "Escape" && $("help").offsetWidth;
  if (!action || taken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};

$("slider").max = lastFrame;
$("slider").oninput = () => seek(+$("slider").value);
$("transport").hidden = !data.times;
document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
enter(0);
