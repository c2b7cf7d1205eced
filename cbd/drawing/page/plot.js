// A signal's history against time, with a cursor at the step on show.

const MOST_LINES = 16;
const LINES = ["var(--blue)", "var(--orange)", "var(--ink)", "var(--red)"];
const DASHES = ["", "6 3", "2 2", "8 2 2 2"];

class Plot {
  // `held` values last until the next step. A click calls `seek` with the nearest frame.
  constructor(series, times, held, seek) {
    const [left, right, top, bottom] = [58, 340, 10, 180];
    const [first, last] = [times[0], times.at(-1)];
    const { low, high } = series;
    const share = (value, from, to) => (to > from ? (value / 2 - from / 2) / (to / 2 - from / 2) : 0.5);
    const y = (value) => bottom - share(value, low, high) * (bottom - top);
    this.xs = times.map((time) => left + share(time, first, last) * (right - left));

    this.count = Math.min(series.size, MOST_LINES);
    const lines = Array.from({ length: this.count }, (_, line) => {
      const cell = Math.floor((line * series.size) / this.count);
      let d = "";
      let joined = false;
      this.xs.forEach((x, frame) => {
        const value = series.at(frame)[cell];
        if (Number.isFinite(value)) {
          d += !joined ? `M${x - 1} ${y(value)}h2` : held ? `H${x}V${y(value)}` : `L${x} ${y(value)}`;
        }
        joined = Number.isFinite(value);
      });
      const dashes = DASHES[(line + (line >> 2)) % 4];
      return shape("path", { d, style: `--line: ${LINES[line % 4]}`, "stroke-dasharray": dashes });
    });

    const label = (x, y, anchor, words) => shape("text", { x, y, "text-anchor": anchor }, words);
    const zero = y(0) > top + 14 && y(0) < bottom - 14 && low < high;
    const levels = [...new Set([low, high, ...(zero ? [0] : [])])].flatMap((level) => [
      shape("path", { class: "axis", d: `M${left} ${y(level)}H${right}` }),
      label(left - 6, y(level) + 4, "end", number(level, 3)),
    ]);
    this.cursor = shape("path", { class: "cursor", d: `M0 ${top - 6}V${bottom + 6}` });
    this.element = shape(
      "svg",
      { class: "plot", viewBox: "0 0 348 205", role: "img", "aria-label": "History" },
      ...levels,
      label(left, bottom + 20, "start", `t = ${number(first)}`),
      label(right, bottom + 20, "end", number(last)),
      ...lines,
      this.cursor,
    );
    this.element.onclick = (event) => {
      const gaps = this.xs.map((x) => Math.abs(x - pointed(this.element, event).x));
      seek(gaps.indexOf(Math.min(...gaps)));
    };
  }

  show(frame) {
    this.cursor.setAttribute("transform", `translate(${this.xs[frame]})`);
  }
}
