// The plots in the panel, with their legends: one against time, and one for each Loop's rounds.

const COLOURS = ["--blue", "--orange", "--green", "--red"];
const DASHES = ["none", "6 3"];

function lineStyle(colour) {
  const name = COLOURS[colour % COLOURS.length];
  const dashes = DASHES[Math.floor(colour / COLOURS.length)];
  return `stroke: var(${name}); stroke-dasharray: ${dashes}`;
}

// The mean over each whole epoch, against the epoch's number.
function byEpoch({ values }, epoch) {
  const means = new Float64Array(Math.floor(values.length / epoch));
  for (let i = 0; i < means.length * epoch; i++) means[Math.floor(i / epoch)] += values[i] / epoch;
  return { times: means.map((_, i) => i), values: means };
}

function sameItems(a, b) {
  return a.length === b.length && a.every((item, i) => item === b[i]);
}

class Chart {
  constructor(session, model) {
    this.session = session;
    this.model = model;
    this.plot = new Plot((time) => this.seek(time), session.changed);
    this.legend = html("div", { className: "legend" });
    this.whole = html(
      "button",
      { onclick: () => this.plot.zoomTo(-Infinity, Infinity) },
      "Zoom out",
    );
    this.element = html("div", { className: "chart" }, this.legend, this.plot.svg, this.whole);
    this.lines = [];
    this.drawn = []; // what the plot was last drawn from
  }

  seek(time) {
    const { session } = this;
    if (this.model) session.seekRound(this.model, time);
    else session.seek(this.epoch > 1 ? Math.round(time) * this.epoch : session.stepAt(time));
  }

  show(lines, epoch, pending) {
    const { session, model } = this;
    if (epoch !== this.epoch) this.plot.zoom = null;
    this.epoch = epoch;
    this.showLegend(lines, pending);
    this.whole.hidden = !this.plot.zoom;

    // The lines may have a million samples, so they are drawn again only if something changed.
    const histories = lines.map((line) => session.history(line));
    const { events } = model || epoch > 1 ? { events: [] } : session.events;
    const inputs = [
      epoch,
      this.plot.zoom,
      this.element.clientWidth,
      events.length,
      ...lines,
      ...histories.map((history) => history?.values),
      ...lines.map((line) => line.earlier),
    ];
    if (!sameItems(inputs, this.drawn)) {
      this.drawn = inputs;
      this.draw(lines, histories, events);
    }
    this.plot.point(this.cursor);
  }

  // Where the step on show is, along the horizontal axis.
  get cursor() {
    const { session, model, epoch } = this;
    if (model) return session.snapshot?.[model]?.round;
    return epoch > 1 ? Math.floor(session.step / epoch) : session.timeOf(session.step);
  }

  get unit() {
    if (this.model) return "round";
    return this.epoch > 1 ? "epoch" : "t";
  }

  draw(lines, histories, events) {
    const { session, model, epoch } = this;
    const drawn = (line, history, faint) => ({
      history: history && epoch > 1 ? byEpoch(history, epoch) : history,
      held: line.signal.held && epoch === 1,
      style: lineStyle(line.colour),
      faint,
    });
    const all = [
      ...lines.map((line) => drawn(line, line.earlier, true)),
      ...lines.map((line, i) => drawn(line, histories[i], false)),
    ];
    // While a long run is computed, its lines grow into the room that they will need.
    const isGrowing = !model && epoch === 1 && session.result && !session.result.ended;
    const end = isGrowing
      ? session.recording.times.at(-1)
      : all.find((x) => x.history)?.history.times[0];
    const isCounted =
      model > 0 || epoch > 1 || session.recording.times.at(-1) === session.recording.length - 1;
    const known = all.filter((line) => line.history);
    this.plot.draw(known, events, end ?? 0, this.unit, isCounted);
  }

  showLegend(lines, pending) {
    const { session } = this;
    if (!sameItems(lines, this.lines)) {
      this.lines = lines;
      this.legend.replaceChildren(...lines.map((line) => this.entry(line)));
    }
    lines.forEach(({ signal, cell }, i) => {
      const grid = pending.has(signal) ? null : session.grid(signal);
      const value = this.epoch > 1 ? this.epochMean(lines[i]) : grid?.at(cell);
      const is = this.epoch > 1 ? "averages" : "=";
      const words = grid && value !== undefined ? ` ${is} ${signal.written(cell, value, 6)}` : "";
      this.legend.children[i].querySelector("b").textContent = words;
    });
  }

  epochMean(line) {
    const first = this.session.step - (this.session.step % this.epoch);
    const values = this.session.history(line)?.values.subarray(first, first + this.epoch) ?? [];
    return byEpoch({ values }, this.epoch).values[0];
  }

  entry({ signal, cell, colour }) {
    const name = signal.nameOf(cell);
    const sample = shape(
      "svg",
      { width: 18, height: 8 },
      shape("path", { d: "M0 4h18", style: lineStyle(colour) }),
    );
    const remove = () => this.session.toggleLine(signal, cell);
    const words = [html("span", {}, name), html("b")];
    return html("button", { onclick: remove, title: `Stop plotting ${name}` }, sample, ...words);
  }
}

class Charts {
  constructor(session) {
    this.session = session;
    this.charts = new Map(); // by model
  }

  show(epoch, pending) {
    const { session } = this;
    const modelOf = (line) => line.signal.model ?? 0;
    const isSingle = session.lastStep === 0 && session.recording.length === 1;
    const models = new Set(session.lines.map(modelOf));
    for (const [model, chart] of this.charts) chart.element.hidden = !models.has(model);
    for (const model of models) {
      if (!this.charts.has(model)) {
        this.charts.set(model, new Chart(session, model));
        $("charts").append(this.charts.get(model).element);
      }
      const chart = this.charts.get(model);
      const isThinned = session.isReplay && session.recording.isThinned;
      chart.element.classList.toggle("single", isSingle && !model);
      chart.show(
        session.lines.filter((line) => modelOf(line) === model),
        model || isThinned ? 1 : epoch,
        pending,
      );
    }
  }
}
