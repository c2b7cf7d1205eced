// Lines against time, with axes, a cursor, marks for events, and zoom.

const MARGIN = { top: 10, right: 12, bottom: 22 };

// The least and the greatest of a line's values between two times.
function extent({ times, values, lows = values, highs = values }, from, to) {
  let low = Infinity;
  let high = -Infinity;
  const last = Math.min(values.length - 1, placeOf(times, to) + 1);
  for (let i = placeOf(times, from); i <= last; i++) {
    if (lows[i] < low && lows[i] > -Infinity) low = lows[i];
    if (highs[i] > high && highs[i] < Infinity) high = highs[i];
  }
  return [low, high];
}

// All the samples that fall in one column of pixels are drawn as their first, least, greatest and
// last. So nothing aliases, and no peak is lost.
function pathOf({ times, values, lows = values, highs = values }, held, from, to, x, y) {
  const last = Math.min(values.length - 1, placeOf(times, to) + 1);
  const at = (value) => clamp(y(value), -1e5, 1e5).toFixed(1);
  let d = "";
  let isJoined = false;
  for (let i = placeOf(times, from); i <= last;) {
    const left = x(times[i]);
    const end = Math.min(last, Math.max(i, placeOf(times, x.inverse(Math.floor(left) + 1))));
    let low = Infinity;
    let high = -Infinity;
    for (let k = i; k <= end; k++) {
      if (lows[k] < low) low = lows[k];
      if (highs[k] > high) high = highs[k];
    }
    const first = Number.isFinite(values[i]) ? values[i] : low;
    if (Number.isFinite(first)) {
      const across = left.toFixed(1);
      if (!isJoined) d += `M${across} ${at(first)}h0`;
      else d += held ? `H${across}V${at(first)}` : `L${across} ${at(first)}`;
      const final = Number.isFinite(values[end]) ? values[end] : high;
      const turns = low < Math.min(first, final) || high > Math.max(first, final);
      if (turns) d += `V${at(low)}V${at(high)}`;
      if (low < high)
        d += turns || held ? `V${at(final)}` : `L${x(times[end]).toFixed(1)} ${at(final)}`;
    }
    isJoined = Number.isFinite(values[end]);
    i = end + 1;
  }
  return d;
}

// From values to pixels. Halves keep the largest numbers from overflowing.
function scale(low, high, first, last) {
  const place = (value) => first + ((value / 2 - low / 2) / (high / 2 - low / 2)) * (last - first);
  place.inverse = (pixel) => low + ((pixel - first) / (last - first)) * (high - low);
  return place;
}

// A range with a little room, which is never empty and never only rounding.
function padded(low, high) {
  if (!(low <= high)) return [0, 1];
  const size = Math.max(Math.abs(low), Math.abs(high));
  const isFlat = high - low <= 1e-12 * size;
  const room = isFlat ? 0.1 * size || 1 : 0.06 * high - 0.06 * low;
  return [Math.max(low - room, -Number.MAX_VALUE), Math.min(high + room, Number.MAX_VALUE)];
}

// The grid lines, and the numbers along the left side and along the bottom.
function axes(levels, timeTicks, x, y, { left, right, bottom }) {
  const label = (words, x, y, anchor) => shape("text", { x, y, "text-anchor": anchor }, words);
  const rules = [
    ...levels.map((tick) => `M${left} ${y(tick.value)}H${right}`),
    ...timeTicks.map((tick) => `M${x(tick.value)} ${MARGIN.top}V${bottom + 4}`),
  ];
  const beside = levels.map((tick) => label(tick.label, left - 6, y(tick.value) + 4, "end"));
  const below = timeTicks.map((tick) => label(tick.label, x(tick.value), bottom + 17, "middle"));
  return [
    shape("path", { class: "axis", d: rules.join("") }),
    shape("g", { class: "levels" }, ...beside),
    shape("g", { class: "moments" }, ...below),
  ];
}

class Plot {
  // A click calls `seek` with a time. A drag, or the wheel with Ctrl, zooms and calls `changed`.
  constructor(seek, changed) {
    this.svg = shape("svg", { class: "plot", role: "img", "aria-label": "Plot" });
    this.cursor = shape("path", { class: "cursor" });
    this.band = shape("rect", { class: "band", y: 0, height: "100%", width: 0 });
    this.zoom = null; // the times on show, if not all
    this.changed = changed;
    let down = null;
    this.svg.onpointerdown = (event) => {
      down = pointerIn(this.svg, event).x;
      this.svg.setPointerCapture(event.pointerId);
    };
    this.svg.onpointermove = (event) => {
      const { x } = pointerIn(this.svg, event);
      if (down === null) return;
      this.band.setAttribute("x", Math.min(x, down));
      this.band.setAttribute("width", Math.abs(x - down));
    };
    this.svg.onpointerup = (event) => {
      const { x } = pointerIn(this.svg, event);
      if (down === null) return;
      if (Math.abs(x - down) < 6) seek(this.x.inverse(x));
      else this.zoomTo(this.x.inverse(Math.min(x, down)), this.x.inverse(Math.max(x, down)));
    };
    this.svg.onlostpointercapture = () => {
      down = null;
      this.band.setAttribute("width", 0);
    };
    this.svg.onwheel = (event) => {
      if (!event.ctrlKey) return; // a pinch on a trackpad sets it too
      event.preventDefault();
      const about = this.x.inverse(pointerIn(this.svg, event).x);
      const [from, to] = (this.zoom ?? this.whole).map(
        (t) => about + (t - about) * Math.exp(event.deltaY / 200),
      );
      this.zoomTo(from, to);
    };
  }

  zoomTo(from, to) {
    const [first, last] = this.whole;
    if (from <= first && to >= last) this.zoom = null;
    else if (Math.min(to, last) - Math.max(from, first) > 1e-9 * last)
      this.zoom = [Math.max(from, first), Math.min(to, last)];
    this.changed();
  }

  // Each line has its `history`, a `style`, and whether it is `held`. Events are names and times.
  draw(lines, events, end, unit, isCounted) {
    const { width, height } = this.svg.getBoundingClientRect();
    const histories = lines.map((line) => line.history);
    const start = Math.min(end, ...histories.map(({ times }) => times[0] ?? end));
    const latest = Math.max(end, ...histories.map(({ times }) => times.at(-1) ?? end));
    this.whole = [start, latest > start ? latest : start + 1];
    const [from, to] = this.zoom ?? this.whole;
    const extents = histories.map((history) => extent(history, from, to));
    const [low, high] = padded(
      Math.min(...extents.map((x) => x[0])),
      Math.max(...extents.map((x) => x[1])),
    );

    const levels = ticks(low, high, height / 30);
    const left = 12 + 6.8 * Math.max(3, unit.length, ...levels.map((tick) => tick.label.length));
    const right = width - MARGIN.right;
    const bottom = height - MARGIN.bottom;
    const x = (this.x = scale(from, to, left, right));
    const y = scale(low, high, bottom, MARGIN.top);
    const timeTicks = ticks(from, to, (right - left) / (this.zoom ? 75 : 50), isCounted ? 1 : 0);
    const marks = new Set(events.map(([, time]) => Math.round(x(time))));
    const paths = lines.map(({ history, held, style, faint }) =>
      shape("path", {
        class: faint ? "line earlier" : "line",
        style,
        d: pathOf(history, held, from, to, x, y),
      }),
    );
    const area = {
      x: left - 2,
      width: Math.max(0, right - left + 4),
      height: Math.max(0, bottom + 2),
    };
    this.cursor.setAttribute("d", `M0 0V${bottom}`);
    this.svg.replaceChildren(
      ...axes(levels, timeTicks, x, y, { left, right, bottom }),
      shape("text", { x: 0, y: height - 5, class: "unit" }, unit),
      // An inner drawing cuts off what lies outside it.
      shape(
        "svg",
        { ...area, viewBox: `${area.x} 0 ${area.width} ${area.height}` },
        ...[...marks].map((mark) =>
          shape("path", { class: "event", d: `M${mark} 8l-4 -7h8zV${bottom}` }),
        ),
        ...paths,
        this.cursor,
      ),
      this.band,
    );
  }

  point(time) {
    this.cursor.setAttribute("transform", `translate(${time === undefined ? -9 : this.x(time)})`);
  }
}
