// Pan and zoom, by moving a drawing's viewBox.

const LARGEST = 2.6; // pixels a point, at which a small drawing stops growing to fit
const SMALLEST = 0.5; // below which not even the larger print can be read
const CLEARANCE = 60; // pixels around a block that is brought into view

class Camera {
  constructor(stage) {
    this.stage = stage;
    this.pointers = new Map(); // the last event of each pointer that is down
    stage.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 500)), pointerIn(this.svg, event));
    };
    stage.onpointerdown = (event) => {
      if (event.isPrimary) this.pointers.clear();
      this.pointers.set(event.pointerId, event);
    };
    stage.onpointermove = (event) => this.drag(event);
    stage.onpointerup = stage.onpointercancel = (event) => this.pointers.delete(event.pointerId);
  }

  // One pointer pans. Two pinch, about the one that is not moving.
  drag(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last || !event.buttons) return;
    const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (gap(event, last) < 4 && !this.stage.hasPointerCapture(event.pointerId)) return;
    this.stage.setPointerCapture(event.pointerId); // so that a drag ends in no click on a box
    const other = [...this.pointers.values()].find((pointer) => pointer !== last);
    if (!other) this.pan(last.clientX - event.clientX, last.clientY - event.clientY);
    else if (gap(event, other) && gap(last, other)) {
      this.zoom(gap(event, other) / gap(last, other), pointerIn(this.svg, other));
    }
    this.pointers.set(event.pointerId, event);
  }

  show(svg) {
    this.svg = svg;
    this.box = svg.viewBox.baseVal;
    this.whole = { x: 0, y: 0, width: this.box.width, height: this.box.height };
    this.start();
  }

  // A drawing opens whole, unless it is so tall that it could only be read by scrolling.
  start() {
    this.fit();
    const scale = this.svg.getScreenCTM().a;
    const top = { x: this.whole.width / 2, y: 0 };
    const isThin = this.whole.width < Math.min(this.whole.height, this.stage.clientWidth);
    if (scale < SMALLEST && isThin) this.zoom(1 / scale, top);
  }

  // Say so if a part of the drawing is out of view, since a cut may fall between two blocks.
  showCropping() {
    const drawing = this.svg.querySelector(".graph").getBoundingClientRect();
    const stage = this.stage.getBoundingClientRect();
    const fitsAcross = drawing.left >= stage.left - 1 && drawing.right <= stage.right + 1;
    const fitsDown = drawing.top >= stage.top - 1 && drawing.bottom <= stage.bottom + 1;
    $("cropped").hidden = fitsAcross && fitsDown;
  }

  fit() {
    Object.assign(this.box, this.whole);
    this.zoom(Math.min(1, LARGEST / this.svg.getScreenCTM().a));
  }

  zoom(factor, about) {
    const { x, y, width, height } = this.box;
    if (width / factor < 30 || (factor < 1 && this.svg.getScreenCTM().a * factor < 0.05)) return;
    about ??= { x: x + width / 2, y: y + height / 2 };
    this.box.x = about.x - (about.x - x) / factor;
    this.box.y = about.y - (about.y - y) / factor;
    Object.assign(this.box, { width: width / factor, height: height / factor });
    this.showCropping();
  }

  // By pixels of the screen.
  pan(across, down) {
    const scale = this.svg.getScreenCTM().a;
    this.box.x += across / scale;
    this.box.y += down / scale;
    this.showCropping();
  }

  // Pan no further than it takes to bring an element, or the start of a long one, into view.
  reveal(element) {
    const inner = element.getBoundingClientRect();
    const outer = this.stage.getBoundingClientRect();
    const beyond = (start, end) => {
      if (inner[start] >= outer[start] && inner[end] <= outer[end]) return 0;
      const toShowEnd = Math.max(0, inner[end] - outer[end] + CLEARANCE);
      return Math.min(inner[start] - outer[start] - CLEARANCE, toShowEnd);
    };
    this.pan(beyond("left", "right"), beyond("top", "bottom"));
  }
}
