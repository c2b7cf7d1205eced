// Sliders, fields and pixels, which set the numbers that the diagram is fed.

const SLIDER_STEPS = 200;
const PAGE_OF_CONTROLS = 40; // that are listed together, before more are folded away

class Control extends Signal {
  constructor(json, session) {
    super(json);
    this.session = session;
  }

  // An input that has a row for each step is set at the step on show.
  position(cell) {
    const ticks = this.session.data.live?.models[0].clock.ticks ?? 1;
    return this.place(this.positions, cell) + this.stride * Math.min(this.session.step, ticks - 1);
  }

  at(cell) {
    return this.session.setting(this.position(cell));
  }

  initial(cell) {
    return this.session.numbers[this.position(cell)];
  }

  set(cell, value) {
    this.session.adjust(this.position(cell), value);
  }

  // The least and the greatest that it had at the start.
  range(first = 0, count = this.size) {
    let low = Infinity;
    let high = -Infinity;
    for (let cell = first; cell < first + count; cell++) {
      if (!Number.isFinite(this.initial(cell))) continue;
      low = Math.min(low, this.initial(cell));
      high = Math.max(high, this.initial(cell));
    }
    return low <= high ? [low, high] : [0, 0];
  }

  grid() {
    const [low, high] = this.range();
    return { at: (cell) => this.at(cell), peak: Math.max(-low, high) };
  }
}

// A slider and a field for one number: the `only` cell given, or else the one picked in a map.
class Slider {
  constructor(control, only = null) {
    const { session } = control;
    this.control = control;
    this.only = only;
    this.label = html("span");
    this.range = html("input", { type: "range" });
    this.field = html("input", { type: "text", spellcheck: false });
    this.range.oninput = () => control.set(this.cell, +this.range.value);
    this.range.onchange = () => session.endAdjustment();
    const accept = (value) => {
      control.set(this.cell, value);
      session.endAdjustment();
    };
    onNumber(this.field, accept, session.changed);
    this.element = html("div", { className: "control" }, this.label, this.range, this.field);
    if (only === null) {
      this.figure = new Figure(control, control.name, session.changed, { wide: true });
      addTooltip(this.figure.svg, (event) => this.cellText(this.figure.cellUnder(event)));
      this.element.append(this.figure.element);
    }
    // The slider stays on one side of 0, unless the number is 0 or a weight.
    const [low, high] = only === null ? control.range() : control.range(only, 1);
    this.isSigned = control.weight || (low <= 0 && high >= 0);
    this.reach = roundUp(2.5 * Math.max(-low, high) || 1) ?? Number.MAX_VALUE;
    this.sides = { below: this.isSigned || low < 0, above: this.isSigned || high > 0 };
  }

  get cell() {
    return this.only ?? this.figure.cell;
  }

  cellText(cell) {
    return `${this.control.nameOf(cell)} = ${number(this.control.at(cell), 8)}`;
  }

  show() {
    const { control, cell } = this;
    const value = control.at(cell);
    // A value that is typed beyond the slider's ends moves them.
    if (Math.abs(value) > this.reach) this.reach = roundUp(2 * Math.abs(value)) ?? this.reach;
    this.sides.below ||= value < 0;
    this.sides.above ||= value > 0;
    this.range.min = this.sides.below ? -this.reach : 0;
    this.range.max = this.sides.above ? this.reach : 0;
    this.range.step = this.reach / SLIDER_STEPS;
    this.range.value = value;
    // The field is narrow, and must not hide an exponent behind the digits.
    const digits = String(value).includes("e") ? 3 : 10;
    showIn(this.field, String(+value.toPrecision(digits)));
    this.label.textContent = this.label.title = control.nameOf(cell);
    const namesCells = control.size > 1 || control.meanings;
    this.range.ariaLabel = namesCells ? control.nameOf(cell) : control.path;
    this.field.ariaLabel = `Value of ${this.range.ariaLabel}`;
    this.range.disabled = this.field.disabled = !control.session.engine;
    this.element.classList.toggle("edited", control.session.edits.has(control.position(cell)));
    this.figure?.show(control.grid());
  }
}

// A number that stands for a word. One that stands for none, such as a gap, shows as a blank.
class Menu {
  constructor(control, cell) {
    const { name, words } = control.meanings[cell];
    this.control = control;
    this.cell = cell;
    this.list = html("select", { ariaLabel: name }, ...words.map((word) => new Option(word)));
    this.list.onchange = () => {
      control.set(cell, this.list.selectedIndex);
      control.session.endAdjustment();
    };
    const label = html("span", { title: name }, name);
    this.element = html("div", { className: "control" }, label, this.list);
  }

  show() {
    const { control, cell } = this;
    this.list.selectedIndex = Number.isInteger(control.at(cell)) ? control.at(cell) : -1;
    this.list.disabled = !control.session.engine;
    this.element.classList.toggle("edited", control.session.edits.has(control.position(cell)));
  }
}

// A pattern. A click flips a pixel, and a drag paints as the first pixel went.
class Pixels {
  constructor(control, finished) {
    this.control = control;
    this.figure = new Figure(control, control.name, () => {});
    this.element = this.figure.element;
    const { svg } = this.figure;
    let level = null;
    const paint = (cell) => {
      const [off, on] = this.levels();
      level ??= control.at(cell) > (off + on) / 2 ? off : on;
      if (control.at(cell) !== level) control.set(cell, level);
    };
    const finish = () => {
      level = null;
      control.session.endAdjustment();
      finished(control);
    };
    svg.classList.add("pixels");
    svg.onpointerdown = (event) => {
      if (!control.session.engine) return;
      svg.setPointerCapture(event.pointerId);
      paint(this.figure.cellUnder(event));
    };
    svg.onpointermove = (event) => {
      if (level !== null) paint(this.figure.cellUnder(event));
    };
    svg.onlostpointercapture = finish;
    svg.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !control.session.engine) return;
      paint(this.figure.cell);
      finish();
    });
  }

  // The values for off and on. A pattern that is all one value gets -1 and 1, or else 0 and 1.
  levels() {
    const [low, high] = this.control.range();
    if (low < high) return [low, high];
    return high ? [-Math.abs(high), Math.abs(high)] : [0, 1];
  }

  show() {
    this.figure.show(this.control.grid());
    this.figure.note.textContent = "click or draw";
  }
}

class Controls {
  // `painted` is called when the user has finished drawing on a pattern.
  constructor(session, painted) {
    this.session = session;
    this.all = session.data.controls.map((json) => new Control(json, session));
    this.widgets = [];
    const patterns = this.all.filter((control) => control.pixels);
    for (const control of patterns) this.add($("patterns"), new Pixels(control, painted));

    // Single numbers come before arrays, and parameters before constants.
    const rank = (control) => (control.size > 1 ? 2 : 0) + (control.isParameter ? 0 : 1);
    const others = this.all.filter((control) => !control.pixels);
    others.sort((a, b) => rank(a) - rank(b));
    const groups = new Map([["", []]]);
    for (const control of others) {
      if (!groups.has(control.group)) groups.set(control.group, []);
      groups.get(control.group).push(control);
    }
    const isFew = this.all.length <= 12;
    for (const [name, members] of groups) {
      const startsOpen = isFew && members.some((control) => control.size === 1);
      if (name) this.fold($("sliders"), name, members, startsOpen);
      else this.list($("sliders"), members);
    }
    $("controls").hidden = this.all.length === 0;
    $("restore").onclick = () => session.restore();
  }

  add(parent, widget) {
    this.widgets.push(widget);
    parent.append(widget.element);
  }

  list(parent, members) {
    for (const control of members.slice(0, PAGE_OF_CONTROLS)) {
      // Numbers that have names, such as a table's columns, may each have a unit of their own.
      const isListed = control.size === 1 || (control.meanings && control.size <= PAGE_OF_CONTROLS);
      const cells = isListed ? Array(control.size).keys() : [null];
      for (const cell of cells) {
        const Widget = control.meanings?.[cell]?.words.length ? Menu : Slider;
        this.add(parent, new Widget(control, cell));
      }
    }
    const rest = members.slice(PAGE_OF_CONTROLS);
    if (rest.length) this.fold(parent, `${rest.length} more`, rest, false);
  }

  // The sliders of a group are made when it is first opened.
  fold(parent, name, members, open) {
    const details = html("details", { open }, html("summary", {}, name));
    const fill = () => {
      if (details.open && details.children.length === 1) this.list(details, members);
      this.session.changed();
    };
    details.ontoggle = fill;
    parent.append(details);
    fill();
  }

  show() {
    $("restore").disabled = this.session.isUntouched;
    for (const widget of this.widgets) widget.show();
  }
}
