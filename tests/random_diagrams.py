"""Random diagrams, each with a twin in NumPy and SciPy that shares no code with the engine.

Every formula here takes the module `m` first. With `cbd` it adds blocks, and with `np` it computes.
"""

import random
from collections import namedtuple
from functools import partial
from math import prod

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicHermiteSpline
from scipy.optimize import brentq

import cbd

N = 19  # more than one SIMD vector, and no multiple of one
SCALARS = [()]
SMALL = [(), (3,), (4,), (3, 1), (3, 3), (3, 4), (2, 3, 4)]
LARGE = [(), (N,), (N, 1), (N, N), (2, N, 5)]
MOST_NUMBERS = 800  # in a signal
ODD = 0.0123456789  # a margin, so that rounding never decides a comparison

Truth = namedtuple("Truth", "outputs final events")


# Operations. Each takes values within [-1, 1] to others, so that rounding errors do not grow.


def add_at(m, x, index, amount, axis):
    if m is cbd:
        return cbd.add_at(x, index, amount, axis)
    result = x.copy()
    np.add.at(result, (*[slice(None)] * axis, index), amount)
    return result


def index_from(m, x, size):
    """A position that depends on a signal, and may count from the end."""
    index = m.floor(0.9 * size * m.sin(3 * x.sum() + ODD))
    return index if m is cbd else int(index)


def solved(m, a, b):
    """The y in y = 0.3 b y + 0.7 a, which is an algebraic loop."""
    if m is np or max(a.size, b.size) >= N:  # a large one is slow
        return 0.7 * a / (1 - 0.3 * b)
    y = a.diagram.unknown(
        f"unknown{a.diagram.size}", np.zeros(np.broadcast_shapes(a.shape, b.shape))
    )
    y.equals = 0.3 * b * y + 0.7 * a
    return y


def repeated(m, a, b):
    """Three rounds of a loop within the step, whose two Delays swap."""
    if m is np:
        x, y = a, -a
        for _ in range(2):
            x, y = y, (x + b.mean()) / 2
        return x
    body = cbd.Diagram("rounds")
    start = body.input("a", a.shape)
    x = body.output("x", body.delay("x", start))
    y = body.delay("y", -start)
    x.next = y
    y.next = (x + body.input("b", b.shape).mean()) / 2
    return cbd.loop(body, a, b, limit=3)["x"]


ELEMENTWISE = [
    lambda m, a, b: (a + b) * 0.5,
    lambda m, a, b: (a - (b - a)) / 3,
    lambda m, a, b: a * b,
    lambda m, a, b: a / (1.5 * (2 + b)),
    lambda m, a, b: m.sin(a + 2 * b),
    lambda m, a, b: m.tanh(2 * a),
    lambda m, a, b: m.exp(-a * a),
    lambda m, a, b: -a,
    lambda m, a, b: a,
    lambda m, a, b: m.maximum(a, b),
    lambda m, a, b: m.clip(2 * a, -0.7, 0.6),
    lambda m, a, b: abs(a) - abs(b),
    lambda m, a, b: m.where(a > b + ODD, a, -b),
    lambda m, a, b: 0.5 * (a <= ODD) - 0.5 * b,
    lambda m, a, b: m.where((a > ODD) & ~(b > ODD) | (a < -0.5 - ODD), b, 0.3),
    lambda m, a, b: m.sign(a - ODD) * b,
    lambda m, a, b: m.floor(3 * a + ODD) / 3,
    lambda m, a, b: (a + ODD) % 0.7,
    solved,
]


def random_slice(rng, size):
    """Any that is not empty, with ends that may count backward or lie outside."""
    while True:
        ends = [None, None, *range(-size - 1, size + 2)]
        start, stop = rng.choice([(None, None), rng.choices(ends, k=2)])
        part = slice(start, stop, rng.choice([None, None, -1, -1, 2, -2, 3]))
        if range(size)[part]:
            return part


def subscript(rng, shape):
    key = [
        rng.choice([random_slice(rng, size)] * 3 + [rng.randrange(-size, size)]) for size in shape
    ]
    key = rng.choice([key, key[:1], [..., key[-1]], [key[0], None]])
    return lambda m, a, b: a[tuple(key)]


def pick(rng, shape):
    axis = rng.randrange(len(shape))
    size = shape[axis]
    positions = [rng.randrange(-size, size) for _ in range(rng.randint(1, 4))]
    if rng.random() < 0.5:
        return lambda m, a, b: m.take(a, positions, axis)
    return lambda m, a, b: m.take(a, index_from(m, b, size), axis)


def reduction(rng, shape):
    axis = rng.choice([None, *range(len(shape))])
    name = rng.choice(["mean", "max", "min", "argmax", "argmin"])
    if not name.startswith("arg"):
        keepdims = rng.random() < 0.3
        return lambda m, a, b: getattr(a, name)(axis, keepdims=keepdims)
    tie_break = ODD * np.sqrt(np.arange(2, 2 + prod(shape))).reshape(shape) / np.pi
    return lambda m, a, b: getattr(a + tie_break, name)(axis) / prod(shape)


def rearrangement(rng, shape):
    axes = rng.sample(range(len(shape)), len(shape))
    return rng.choice(
        [
            lambda m, a, b: a.transpose(axes),
            lambda m, a, b: a.reshape(shape[::-1]),
            lambda m, a, b: m.stack([a, a[::-1] * b.mean()], axes[0]),
        ]
    )


def matrix_product(rng, shape):
    def product(m, a, b):
        a = a.reshape(-1, shape[-1]) if a.ndim > 2 else a
        if not (b.ndim in (1, 2) and len(b) == shape[-1]):
            b = a.T
        return a @ b / shape[-1]

    return product


def in_place(rng, shape):
    """One that keeps the shape. A Delay that is fed this of itself is updated in its own memory."""
    axis = rng.randrange(len(shape))
    size = shape[axis]
    before = (slice(None),) * axis
    positions = [rng.randrange(-size, size) for _ in range(3)]  # which may repeat

    def shift(m, a, b):
        if size == 1:
            return -a
        return m.concatenate([a[*before, -1:] * b.mean(), a[*before, :-1]], axis)

    return rng.choice(
        [
            shift,
            lambda m, a, b: a[*before, ::-1],
            lambda m, a, b: (a[*before, ::-1] + b.mean()) / 2,
            lambda m, a, b: a.T.reshape(shape),
            lambda m, a, b: a.reshape(shape[::-1]).T,
            lambda m, a, b: (a - a[*before, :1]) / 2,
            lambda m, a, b: (a + a.max(axis, keepdims=True) * b.mean()) / 2,
            lambda m, a, b: add_at(m, a, 0, -a[*before, 0] * a[*before, -1] ** 2, axis),
            lambda m, a, b: add_at(m, a, positions, b.mean() / 100, axis),
            lambda m, a, b: add_at(m, a, index_from(m, a, size), b.mean() / 30, axis),
        ]
    )


ON_ARRAYS = [
    subscript,
    subscript,
    subscript,
    pick,
    reduction,
    rearrangement,
    matrix_product,
    in_place,
]


def fit_together(a, b):
    return all(i == j or 1 in (i, j) for i, j in zip(a[::-1], b[::-1], strict=False))


# Diagrams of Delays

Operation = namedtuple("Operation", "formula a b style")  # a and b are numbers of earlier signals
State = namedtuple("State", "initial period")  # an array to start from, or a signal's number


class Discrete:
    """Delays and operations, in a list in which each reads those before it, or closes a Delay.

    The first three signals are the input "u", the parameter "k" and the time.
    """

    steps = 9
    dt = 0.1
    method = "auto"
    tolerance = 1e-11

    def __init__(self, seed, shapes, loops=False):
        self.rng = rng = random.Random(seed)
        numbers = np.random.default_rng(seed)
        self.feed = numbers.uniform(-1, 1, (self.steps, *rng.choice(shapes)))
        self.elementwise = [*ELEMENTWISE, repeated, repeated] if loops else ELEMENTWISE
        self.shapes = [self.feed.shape[1:], (), ()]
        self.signals = [None] * 3
        self.unread = {0, 1}
        self.unbounded = set()  # only `add_accumulator` may read these
        self.nexts = {}  # for each Delay's number, that of its input

        for _ in range(rng.randint(2, 4)):
            self.add_delay(numbers.uniform(-1, 1, rng.choice(shapes)))
        for _ in range(rng.randint(5, 30)):
            luck = rng.random()
            if luck < 0.12:
                self.add_delay(self.choose())
            elif luck < 0.24 and self.open_delays():
                self.close(rng.choice(self.open_delays()))
            elif luck < 0.3:
                self.add_accumulator(self.choose())
            else:
                self.add_any_operation()
        for delay in self.open_delays():
            self.close(delay)
        # An output has to be stored, so most signals are left out, to be fused or overwritten.
        self.outputs = [*sorted(self.unread), *rng.sample(range(len(self.signals)), 2)]

    def add(self, signal, shape):
        self.unread.add(len(self.signals))
        self.signals.append(signal)
        self.shapes.append(shape)
        return len(self.signals) - 1

    def add_delay(self, initial, periods=(1, 1, 1, 2, 3)):
        is_signal = isinstance(initial, int)
        if is_signal:
            self.unread -= {initial}
        shape = self.shapes[initial] if is_signal else initial.shape
        delay = self.add(State(initial, self.rng.choice(periods)), shape)
        self.nexts[delay] = None
        return delay

    def add_accumulator(self, initial):
        """A Delay that adds a view of itself, or of another, into its own memory."""
        rng = self.rng
        shape = self.shapes[initial]
        if not shape:
            return
        rows = list(range(shape[0]))
        delay = self.add_delay(initial, periods=[1])
        alike = [x for x in self.nexts if self.shapes[x] == shape and x not in self.unbounded]
        other = rng.choice(alike)
        total = self.add_operation(lambda m, a, b: add_at(m, a, rows, b[::-1], 0), delay, other)
        self.nexts[delay] = total
        self.unread -= {total}
        self.unbounded |= {delay, total}
        sine = self.add_operation(lambda m, a, b: m.sin(a / 50), rng.choice([delay, total]), delay)
        if rng.random() < 0.5:
            self.add_delay(sine)

    def open_delays(self):
        return [delay for delay, source in self.nexts.items() if source is None]

    def choose(self, fits=lambda shape: True):
        """The number of a signal; as a rule, of one that nothing reads yet."""
        fitting = [i for i, shape in enumerate(self.shapes) if fits(shape)]
        fitting = [i for i in fitting if i not in self.unbounded]
        unread = [i for i in fitting if i in self.unread]
        return self.rng.choice(unread if unread and self.rng.random() < 0.6 else fitting)

    def add_operation(self, formula, a, b):
        shape = np.shape(formula(np, np.zeros(self.shapes[a]), np.zeros(self.shapes[b])))
        if prod(shape) > MOST_NUMBERS or len(shape) > 3:
            return a
        self.unread -= {a}
        style = self.rng.choice(["flat", "flat", "group", "block", "diagram"])
        return self.add(Operation(formula, a, b, style), shape)

    def add_any_operation(self):
        a = self.choose()
        shape = self.shapes[a]
        if shape and self.rng.random() < 0.6:
            self.add_operation(self.rng.choice(ON_ARRAYS)(self.rng, shape), a, self.choose())
        else:
            b = self.choose(partial(fit_together, shape))
            self.add_operation(self.rng.choice(self.elementwise), a, b)

    def close(self, delay):
        """Feed it any signal of its shape, or itself or another Delay, changed in place."""
        rng = self.rng
        shape = self.shapes[delay]
        alike = [other for other in self.nexts if self.shapes[other] == shape]
        alike = [other for other in alike if other not in self.unbounded]
        source = rng.choice([self.choose(shape.__eq__), rng.choice(alike), delay])
        if source == delay or rng.random() < 0.3:
            formula = in_place(rng, shape) if shape else ELEMENTWISE[0]
            source = self.add_operation(formula, source, self.choose(lambda x: shape or not x))
        self.unread -= {source}
        self.nexts[delay] = source

    def diagram(self):
        d = cbd.Diagram("random")
        time = d.time + d.parameter("start", 0)  # so that a run can be resumed
        values = [d.input("u", self.shapes[0]), d.parameter("k", 0.5), time]
        for number, signal in enumerate(self.signals[3:], 3):
            if isinstance(signal, Operation):
                values.append(placed(signal, values[signal.a], values[signal.b]))
                continue
            initial = values[signal.initial] if isinstance(signal.initial, int) else signal.initial
            period = None if signal.period == 1 else signal.period * self.dt
            values.append(d.delay(f"x{number}", initial, period=period))
        for delay, source in self.nexts.items():
            values[delay].next = values[source]
        for place, number in enumerate(self.outputs):
            d.output(f"y{place}", values[number])
        return d

    def truth(self, k=0.5):
        sampled = {}  # what each Delay last read
        shown = {}  # and what it gives
        rows = []
        for step, u in enumerate(self.feed):
            values = [np.asarray(u), np.asarray(k), np.asarray(step * self.dt)]
            for number, signal in enumerate(self.signals[3:], 3):
                if isinstance(signal, Operation):
                    values.append(
                        np.asarray(signal.formula(np, values[signal.a], values[signal.b]))
                    )
                    continue
                if step == 0:
                    initial = signal.initial
                    sampled[number] = values[initial] if isinstance(initial, int) else initial
                if step % signal.period == 0:
                    shown[number] = sampled[number]
                values.append(shown[number])
            for delay, source in self.nexts.items():
                if step % self.signals[delay].period == 0:
                    sampled[delay] = values[source]
            rows.append({f"y{place}": values[i] for place, i in enumerate(self.outputs)})
        return Truth(columns(rows), {f"x{i}": value for i, value in sampled.items()}, [])


def placed(operation, a, b):
    """The operation's blocks, by themselves or in one of the kinds of box."""
    d = a.diagram

    def formula(a, b):
        return operation.formula(cbd, a, b)

    if operation.style == "flat":
        return formula(a, b)
    if operation.style == "block":
        return cbd.block(formula)(a, b)
    if operation.style == "group":
        with d.group("outer"), d.group(f"inner{d.size}"):
            return formula(a, b)
    inner = cbd.Diagram("part")
    inner.output("y", formula(inner.input("a", a.shape), inner.input("b", b.shape)))
    return inner(a, b)


def columns(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


# Diagrams of integrators, with switches and events

SMOOTH = [
    lambda m, a, b: m.sin(a + b),
    lambda m, a, b: m.tanh(a) * m.cos(b),
    lambda m, a, b: solved(m, m.sin(a), m.cos(b)),
]
SWITCHES = [
    lambda m, a, b: 1.0 * (a > 0.3 * b),
    lambda m, a, b: m.sign(a) * m.cos(b),
    lambda m, a, b: m.floor(2 * a) / 2,
    lambda m, a, b: m.where(a < 0, m.sin(b), -0.5),
    lambda m, a, b: m.where((a > 0) & (b < 0.2), 1, -a),
    lambda m, a, b: abs(a) - m.maximum(a, b),
    lambda m, a, b: m.clip(3 * a, -0.5, 0.4),
    lambda m, a, b: a % 0.7,
]
TABLEAUS = {  # each stage's weights of the slopes before it, and then the step's
    "euler": [[], [1]],
    "heun": [[], [1], [1 / 2, 1 / 2]],
    "rk4": [[], [1 / 2], [0, 1 / 2], [0, 0, 1], [1 / 6, 1 / 3, 1 / 3, 1 / 6]],
}

Force = namedtuple("Force", "body formula gain a b")  # a and b are Readings
Reading = namedtuple("Reading", "name key offset")
Event = namedtuple("Event", "name reading direction reset")


def read(reading, values):
    value = values[reading.name]
    return (value if reading.key is None else value[reading.key]) - reading.offset


class Hybrid:
    """Masses on springs, with forces that switch, walls, a gear, a timer and a sampled signal.

    Switches read positions and feed accelerations, so that nothing slides along one.
    """

    def __init__(self, seed, shapes, method, switches=True, events=True):
        self.rng = rng = random.Random(seed)
        numbers = np.random.default_rng(seed)
        self.method = method
        self.tolerance = 1e-9 if method in TABLEAUS else 1e-5
        # A fixed step is split if an event's signal turns near 0 in it. In short ones that is rare.
        self.dt, self.steps = (0.02, 50) if events and method in TABLEAUS else (0.1, 16)
        self.feed = numbers.uniform(-1, 1, self.steps)
        self.period = rng.choice([1, 2, 3])
        self.shapes = [rng.choice(shapes) for _ in range(rng.randint(1, 2))]
        self.starts = {"timer": np.asarray(0.0)}
        for body, shape in enumerate(self.shapes):
            self.starts[f"x{body}"] = numbers.uniform(-1, 1, shape)
            self.starts[f"v{body}"] = numbers.uniform(-2, 2, shape)

        self.forces = []
        for body in [*range(len(self.shapes)), 0]:
            formula = rng.choice(SWITCHES if switches else SMOOTH)
            self.forces.append(self.force(body, formula))
        self.forces.append(self.force(body, rng.choice(SMOOTH)))
        self.sample = self.position(0, ())
        self.events = self.choose_events() if events else []

    def position(self, body, shape):
        """An element of a body's position or, for an array, all of it with some axes reversed."""
        own = self.shapes[body]
        if shape and shape == own:
            key = tuple(slice(None, None, self.rng.choice([1, -1])) for _ in own)
        else:
            key = tuple(self.rng.randrange(-size, size) for size in own)
        return Reading(f"x{body}", key or None, self.rng.uniform(-0.3, 0.3))

    def force(self, body, formula):
        rng = self.rng
        a, b = (self.position(rng.randrange(len(self.shapes)), self.shapes[body]) for _ in "ab")
        other = Reading(rng.choice(["timer", "time", "held", "u"]), None, rng.uniform(0.1, 0.4))
        a, b = rng.choice([(a, b), (a, other), (other, b)])
        return Force(body, formula, rng.uniform(-1, 1), a, b)

    def choose_events(self):
        """The third fires in both directions, and the fourth resets nothing."""
        rng = self.rng
        wall = self.position(0, ())
        way = rng.choice([1, -1])
        kick = 0.5 * way  # so that the bounces never die out
        timer = Reading("timer", None, rng.uniform(0.3, 0.8))
        line = self.position(len(self.shapes) - 1, ())
        return [
            Event("wall", wall, way, lambda s: {"v0": -0.7 * s["v0"] - kick}),
            Event("ring", timer, 1, lambda s: {"timer": 0.0, "gear": s["k"] - s["gear"]}),
            Event("line", line, 0, lambda s: {"gear": -0.9 * s["gear"]}),
            Event("mark", self.position(0, ()), -way, lambda s: {}),
        ][: rng.randint(2, 4)]

    def initial(self, m, k):
        """The speeds start from a signal."""
        return {name: x * m.cos(k) if "v" in name else x for name, x in self.starts.items()}

    def derivatives(self, m, values):
        slopes = {"timer": 1.0}
        push = values["gear"] + values["u"] * values["k"] + 0.5 * values["held"]
        for body in range(len(self.shapes)):
            slopes[f"x{body}"] = values[f"v{body}"]
            slopes[f"v{body}"] = push - (9 + 4 * body) * values[f"x{body}"]
        for body, formula, gain, a, b in self.forces:
            slopes[f"v{body}"] += gain * formula(m, read(a, values), read(b, values))
        return slopes

    def shown(self, values):
        return {f"y_{name}": values[name] for name in [*self.starts, "gear", "held"]}

    def diagram(self):
        d = cbd.Diagram("random", method=self.method)
        k = d.parameter("k", 0.5)
        values = {"k": k, "u": d.input("u"), "time": d.time}
        values |= {name: d.integrator(name, x) for name, x in self.initial(cbd, k).items()}
        values["gear"] = d.mode("gear", 1) if self.events else d.constant(1)
        sample = read(self.sample, values)
        values["held"] = d.delay("held", -sample, period=self.period * self.dt)
        values["held"].next = sample
        for name, slope in self.derivatives(cbd, values).items():
            values[name].derivative = slope
        for name, reading, direction, reset in self.events:
            resets = {values[state]: value for state, value in reset(values).items()}
            d.event(name, read(reading, values), direction, reset=resets)
        for name, signal in self.shown(values).items():
            d.output(name, signal)
        return d

    def truth(self, k=0.5):
        return Solution(self, k).run()


class Solution:
    """A Hybrid's run: by the textbook's formulas for fixed steps, and otherwise by SciPy."""

    def __init__(self, plan, k):
        self.plan = plan
        self.held = {"k": k, "gear": 1.0}  # all that is constant between ticks and events
        self.x = self.packed(plan.initial(np, k))
        self.events = []

    def packed(self, values):
        return np.concatenate([np.ravel(values[name]) for name in self.plan.starts])

    def values(self, t, x):
        values = self.held | {"time": t}
        for name, start in self.plan.starts.items():
            values[name] = x[: start.size].reshape(start.shape)
            x = x[start.size :]
        return values

    def slope(self, t, x):
        return self.packed(self.plan.derivatives(np, self.values(t, x)))

    def run(self):
        plan = self.plan
        sampled = -read(plan.sample, self.values(0, self.x))
        rows = []
        for step, u in enumerate(plan.feed):
            t = step * plan.dt
            if step:
                self.advance((step - 1) * plan.dt, t)
            self.held["u"] = u
            if step % plan.period == 0:
                self.held["held"] = sampled
                sampled = read(plan.sample, self.values(t, self.x))
            rows.append(plan.shown(self.values(t, self.x)))
        last = self.values(t, self.x)
        return Truth(columns(rows), {name: last[name] for name in plan.starts}, self.events)

    def curve(self, t, end):
        """The state from `t` to `end`, as it would go with no event."""
        if self.plan.method not in TABLEAUS:
            accuracy = {"rtol": 1e-10, "atol": 1e-10, "max_step": self.plan.dt / 8}
            return solve_ivp(self.slope, (t, end), self.x, dense_output=True, **accuracy).sol
        h = end - t
        slopes = []
        for row in TABLEAUS[self.plan.method]:
            x = self.x + h * sum(weight * slope for weight, slope in zip(row, slopes, strict=True))
            slopes.append(self.slope(t + h * sum(row), x))
        last = slopes[0] if self.plan.method == "euler" else slopes[-1]  # Euler's curve is a line
        return CubicHermiteSpline([t, end], [self.x, x], [slopes[0], last])

    def crossings(self, event, curve, t, end):
        def distance(t):
            return read(event.reading, self.values(t, curve(t)))

        times = np.linspace(t + 1e-9, end, 17)  # just after `t`, where it may be on the surface
        sides = np.sign([distance(t) for t in times])
        for i in np.flatnonzero(np.diff(sides)):
            yield brentq(distance, times[i], times[i + 1], xtol=1e-15), sides[i + 1], event

    def advance(self, t, end):
        """A step in which an event fires ends at its first crossing, in either direction."""
        while True:
            curve = self.curve(t, end)
            found = [x for event in self.plan.events for x in self.crossings(event, curve, t, end)]
            if not any(event.direction in (0, way) for _, way, event in found):
                self.x = curve(end)
                return
            t, way, event = min(found)
            values = self.values(t, curve(t))
            if event.direction in (0, way):
                self.events.append((event.name, t))
                values |= event.reset(values)
            self.held["gear"] = values["gear"]
            self.x = self.packed(values)
