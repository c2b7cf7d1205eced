// The drawing on show: its boxes, its wires and their values, and the schedule within a step.

const FEW_CELLS = 4; // of an array whose wire plots them all

class Stage {
  // `open(view)` is called to enter a box.
  constructor(session, pictures, open) {
    this.session = session;
    this.pictures = pictures;
    this.open = open;
    this.views = session.data.views;
    this.camera = new Camera($("stage"));
    this.index = null;
    this.turn = null; // a place in the view's schedule, or null for the whole step
    this.hint = "";
  }

  get view() {
    return this.views[this.index];
  }

  // The Loops whose rounds this drawing shows.
  get loops() {
    const models = Object.values(this.view.nets).map((net) => this.signalOf(net)?.model);
    return [...new Set(models.filter(Boolean))];
  }

  signalOf(net) {
    return this.session.signals[net.signal];
  }

  enter(index) {
    const left = this.index;
    this.index = index;
    this.turn = null;
    $("tip").hidden = true;
    $("stage").innerHTML = this.session.data.drawings[index]; // Graphviz has escaped its words
    this.camera.show($("stage").firstElementChild);
    for (const [id, inner] of Object.entries(this.view.boxes)) {
      $(id).classList.add("box");
      this.activate($(id), `Open ${this.views[inner].name}`, () => this.open(inner));
      if (inner === left) $(id).focus({ preventScroll: true });
    }
    this.slots = Object.entries(this.view.nets).flatMap(([id, net]) => this.prepareNet(id, net));
    $("trail").replaceChildren(...this.breadcrumbs(index));
    $("trail").lastChild.disabled = true;
  }

  leave() {
    if (this.view.parent !== null) this.open(this.view.parent);
  }

  breadcrumbs(index) {
    const { name, parent } = this.views[index];
    const button = html("button", { onclick: () => this.open(index), title: name }, name);
    if (parent === null) return [button];
    return [...this.breadcrumbs(parent), html("span", {}, "›"), button];
  }

  // Make a part of the drawing work as a button.
  activate(element, label, action) {
    element.classList.add("target");
    element.tabIndex = 0;
    element.role = "button";
    element.ariaLabel = label;
    element.onclick = action;
    element.addEventListener("keydown", (event) => {
      if (event.key === "Enter") action();
    });
    element.addEventListener("focus", () => {
      if (element.matches(":focus-visible")) this.camera.reveal(element);
    });
  }

  // Lay a wide path under a net's wires, to be clicked, and clear the room for its value.
  prepareNet(id, net) {
    const signal = this.signalOf(net);
    const paths = [...document.querySelectorAll(`.edge.${id} > path`)];
    const halo = shape("path", {
      id,
      class: "halo",
      d: paths.map((path) => path.getAttribute("d")).join(""),
    });
    document.querySelector(".node:not(.frame)").before(halo);
    this.activate(halo, `Plot ${net.name}`, () => this.choose(net));
    addTooltip(halo, () => this.netText(net));
    const element = $(`${id}-value`);
    if (!element || !signal) return [];
    const { x, y, width, height } = element.getBBox();
    const box = { x, y, width, height };
    const fill = element.firstElementChild.getAttribute("stroke");
    const cellAt = (event) => cellUnder(event, element, signal, box);
    element.classList.add("value", "target");
    element.onclick = (event) => this.choose(net, cellAt(event));
    addTooltip(element, (event) => cellText(this.session, signal, cellAt(event)));
    element.replaceChildren();
    return [{ element, signal, fill, box }];
  }

  // Plot a signal or one of its cells, or stop plotting it. An array is pictured as well.
  choose(net, cell) {
    const { session } = this;
    const signal = this.signalOf(net);
    this.hint = "";
    if (!signal || (session.isReplay && !session.isRecorded(signal))) {
      const wasLeftOut = signal && session.recording.notes.length > 0;
      const reason = wasLeftOut ? "was left out." : "was not recorded. Simulate with record=True.";
      this.hint = `${net.name} ${reason}`;
      return session.changed();
    }
    if (signal.size > 1) this.pictures.choose(signal);
    if (signal.size === 1 || cell !== undefined)
      session.toggleLine(signal, session.shownCell(signal, cell ?? 0));
    else session.addLines(signal, firstCells(signal));
  }

  netText(net) {
    const signal = this.signalOf(net);
    const grid = signal?.size === 1 && this.session.grid(signal);
    return grid ? `${net.name} = ${signal.written(0, grid.at(0), 6)}` : net.name;
  }

  // Move through the schedule. After a step's last block comes the first block of the next.
  follow(by) {
    const { session } = this;
    const count = this.view.schedule.length;
    this.turn = this.turn === null ? (by > 0 ? 0 : count - 1) : this.turn + by;
    if (this.turn < 0 || this.turn >= count) {
      const more = count > 0 && session.step + by >= 0 && session.step + by <= session.lastStep;
      this.turn = more ? (this.turn + count) % count : null;
      if (more) session.move(by);
    }
    if (this.turn !== null) this.camera.reveal($(this.view.schedule[this.turn].item));
    session.changed();
  }

  // The ids of the nets whose turn has not come yet.
  get pendingNets() {
    return this.turn === null
      ? []
      : this.view.schedule.slice(this.turn + 1).flatMap((later) => later.nets);
  }

  get pendingSignals() {
    return new Set(this.pendingNets.map((id) => this.signalOf(this.view.nets[id])));
  }

  show() {
    for (const slot of this.slots) {
      const grid = this.session.grid(slot.signal);
      slot.element.replaceChildren(grid ? valueMark(slot, grid) : "");
      slot.element.classList.toggle(
        "changed",
        Boolean(grid) && this.session.hasChanged(slot.signal, grid.at(0)),
      );
    }
    const plotted = new Set(this.session.lines.map((line) => line.signal));
    for (const [id, net] of Object.entries(this.view.nets))
      $(id).classList.toggle("chosen", plotted.has(this.signalOf(net)));
    this.showTurn();
  }

  // Light the block whose turn it is, and fade what is not computed yet.
  showTurn() {
    const { schedule, nets } = this.view;
    for (const element of $("stage").querySelectorAll(".current, .pending")) {
      element.classList.remove("current", "pending");
    }
    $("turn").value = "";
    if (this.turn === null) return;
    for (const id of this.pendingNets) {
      for (const element of document.querySelectorAll(`.${id}, #${id}`))
        element.classList.add("pending");
    }
    $(schedule[this.turn].item).classList.add("current");
    const results = schedule[this.turn].nets.map((id) => this.netText(nets[id])).join(", ");
    $("turn").value = `${this.turn + 1} of ${schedule.length}: ${results}`;
  }
}

function firstCells(signal) {
  return signal.size <= FEW_CELLS ? [...Array(signal.size).keys()] : [];
}

// In the panel, one scale serves the whole run. On a wire, even a faint pattern should show.
function peakNow(signal, grid) {
  let peak = 0;
  for (let cell = 0; cell < signal.size; cell++) {
    if (Number.isFinite(grid.at(cell))) peak = Math.max(peak, Math.abs(grid.at(cell)));
  }
  return peak;
}

// A number that is longer than its room was made for is written smaller.
function valueMark({ signal, fill, box }, grid) {
  if (signal.size > 1) return heatMap(signal, { ...grid, peak: peakNow(signal, grid) }, box, 2);
  const words = number(grid.at(0));
  const size = clamp((box.width + 6) / (0.56 * words.length), 7, 10);
  return shape("text", { x: box.x, y: box.y + 9.5, fill, "font-size": size }, words);
}
