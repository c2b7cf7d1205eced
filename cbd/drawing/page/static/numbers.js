// Numbers: unpacking them, writing them, reading them, and choosing round ones.

const EXACT = 1e-12; // a relative error this small is only floating-point rounding

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

// To this many significant digits, but with all of its whole part and at least one decimal.
// Only an exact number loses its last zeros. So 0.99999 is 1.000, and only 1 is 1.
function number(value, digits = 4) {
  if (Number.isNaN(value)) return "NaN";
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "−∞";
  const size = Math.abs(value);
  digits = clamp(digits, 1, 17);
  let words;
  if (size >= 1e7 || (size > 0 && size < 1e-4)) words = value.toExponential(digits - 1);
  else if (size < 1) words = value.toPrecision(digits);
  else words = value.toFixed(Math.max(1, digits - String(Math.floor(size)).length));
  if (Math.abs(Number(words) - value) <= EXACT * size) {
    words = words.includes("e") ? Number(words).toExponential() : String(Number(words));
  }
  return words.replaceAll("-", "−");
}

// What was typed, or null if it is no finite number.
function parsed(words) {
  const value = Number(words.replaceAll("−", "-").replace(",", "."));
  return words.trim() && Number.isFinite(value) ? value : null;
}

function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

// The least of 1, 2, 5, 10, 20 ... or 0.5, 0.2 ... that is not below `size`.
function roundUp(size) {
  const power = Math.floor(Math.log10(size));
  return [1, 2, 5, 10].map((first) => +`${first}e${power}`).find((round) => round >= size);
}

// About `count` round values in a range, each with a label that tells it from its neighbours.
function ticks(low, high, count, least = 0) {
  const step = Math.max(least, roundUp(high / count - low / count));
  const digits = Math.ceil(Math.log10(Math.max(-low, high) / step)) + 2;
  const found = [];
  for (let i = Math.ceil(low / step); i * step <= high && found.length <= 2 * count; i++) {
    found.push({ value: i * step, label: number(i * step, digits) });
  }
  return found;
}

// The last place in a rising list whose value is not above `value`, or else the first.
function placeOf(list, value) {
  let low = 0;
  let high = list.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (list[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

function nearest(list, value) {
  const place = placeOf(list, value);
  return list[place + 1] - value < value - list[place] ? place + 1 : place;
}

// A list of numbers that grows. What `values` gave earlier stays as it was.
class Column {
  constructor() {
    this.buffer = this.values = new Float64Array(0);
  }

  add(more) {
    const length = this.values.length + more.length;
    if (length > this.buffer.length) {
      this.buffer = new Float64Array(Math.max(length, 2 * this.values.length));
      this.buffer.set(this.values);
    }
    this.buffer.set(more, this.values.length);
    this.values = this.buffer.subarray(0, length);
  }
}
