"""Random diagrams against a NumPy loop that shares no code with the engine."""

import random

import numpy as np
import pytest

import cbd
from cbd.backends import jit, native
from cbd.backends.choice import Chooser

STEPS = 9
N = 19  # more than one SIMD vector, and no multiple of one


def operations(m):
    """Each stays within [-1, 1], so that rounding errors do not grow."""
    return {
        "mean": lambda a, b: (a + b) * 0.5,
        "difference": lambda a, b: (a - b) / 2,
        "product": lambda a, b: a * b,
        "sine": lambda a, b: m.sin(a),
        "larger": lambda a, b: m.maximum(a, b),
        "pick": lambda a, b: m.where(a > 0.123456, a, b),
        "same": lambda a, b: a,
        "flip": lambda a, b: a.T if a.ndim else -a,
        "reverse": lambda a, b: a[::-1] if a.ndim else a,
        "row": lambda a, b: a[-1] if a.ndim else a,
        "column": lambda a, b: a[:, None] if a.ndim == 1 else a,
        "rows": lambda a, b: a.sum(-1) / N if a.ndim else a,
        "columns": lambda a, b: a.max(0) if a.ndim else a,
        "shift": lambda a, b: m.concatenate([a[1:], a[:1]]) if a.ndim and len(a) > 1 else a,
        "add at": lambda a, b: add_at(m, a, -a[0] * a[-1] ** 2) if a.ndim else a,
        "matmul": lambda a, b: a @ b / N if a.ndim and b.ndim and a.shape[-1] == len(b) else b,
    }


def add_at(m, x, amount):
    """In a diagram, a Delay that is fed this is updated in place."""
    return cbd.add_at(x, 0, amount) if m is cbd else np.concatenate([x[:1] + amount, x[1:]])


def recipe(seed, shapes):
    """Delays, a list of operations on earlier values, and each delay's next value."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    starts = [numbers.uniform(-1, 1, rng.choice(shapes)) for _ in range(rng.randint(2, 6))]
    periods = [rng.choice([1, 1, 1, 2, 3]) for _ in starts]
    feed = numbers.uniform(-1, 1, (STEPS, *rng.choice(shapes)))
    values, steps = [*map(np.asarray, starts), feed[0]], []
    for _ in range(rng.randint(3, 30)):
        name = rng.choice(list(operations(np)))
        i, j = rng.choice([len(values) - 1, rng.randrange(len(values))]), rng.randrange(len(values))
        values.append(np.asarray(operations(np)[name](values[i], values[j])))
        steps.append((name, i, j, rng.choice(["flat", "flat", "group", "block", "diagram"])))
    nexts = [
        rng.choice([i for i, value in enumerate(values) if value.shape == np.shape(start)])
        for start in starts
    ]
    return starts, periods, feed, steps, nexts, rng.sample(range(len(values)), 2)


def by_hand(starts, periods, feed, steps, nexts, outputs):
    shown = list(map(np.asarray, starts))
    sampled, rows = list(shown), []
    for k in range(STEPS):
        shown = [
            s if k % p == 0 else old for s, old, p in zip(sampled, shown, periods, strict=True)
        ]
        values = [*shown, feed[k]]
        for name, i, j, _ in steps:
            values.append(np.asarray(operations(np)[name](values[i], values[j])))
        rows.append([values[i] for i in outputs])
        sampled = [
            values[i] if k % p == 0 else old
            for i, old, p in zip(nexts, sampled, periods, strict=True)
        ]
    return list(zip(*rows, strict=True)), sampled


def as_diagram(starts, periods, feed, steps, nexts, outputs):
    d = cbd.Diagram()
    delays = [
        d.delay(f"x{i}", start, period=None if p == 1 else p * 0.1)
        for i, (start, p) in enumerate(zip(starts, periods, strict=True))
    ]
    values = [*delays, d.input("u", feed.shape[1:])]
    for name, i, j, style in steps:
        build, a, b = operations(cbd)[name], values[i], values[j]
        if style == "diagram":
            inner = cbd.Diagram(name)
            inner.output("y", build(inner.input("a", a.shape), inner.input("b", b.shape)))
            build = inner
        with d.group("outer"), d.group(name) if style == "group" else d.inside(d.root):
            values.append((cbd.block(build) if style == "block" else build)(a, b))
    for delay, i in zip(delays, nexts, strict=True):
        delay.next = values[i]
    for k, i in enumerate(outputs):
        d.output(f"y{k}", values[i])
    return d


@pytest.mark.parametrize("seed", range(120))
def test_arrays(seed, backend):
    plan = recipe(seed, [(), (N,), (N, N), (N, N), (N, 1)][seed % 3 :])
    trace = cbd.simulate(as_diagram(*plan), dt=0.1, inputs={"u": plan[2]}, backend=backend)
    outputs, final = by_hand(*plan)
    for k, expected in enumerate(outputs):
        np.testing.assert_allclose(trace[f"y{k}"], expected, atol=1e-12)
    for i, expected in enumerate(final):
        np.testing.assert_allclose(trace.final[f"x{i}"], expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_optimising_changes_no_bit(seed, monkeypatch):
    plan = recipe(seed, [(N,), (N, N)])
    d = as_diagram(*plan)
    wide = cbd.exp(np.random.default_rng(seed).normal(size=(21, 37)) * d["x0"].sum() / 9)
    d.output("sums", (wide * wide).sum(1) + wide @ wide[0] + cbd.tanh(wide).sum())
    rows = []
    for optimise in (False, True):
        monkeypatch.setattr(Chooser, "_is_worth_optimising", lambda _, answer=optimise: answer)
        rows.append(cbd.simulate(d, dt=0.1, inputs={"u": plan[2]}, backend="native").rows)
    assert rows[0].tobytes() == rows[1].tobytes()


@pytest.mark.parametrize("seed", range(40))
def test_scalars_agree_to_the_bit_however_the_run_is_cut(seed):
    plan = recipe(seed, [()])
    d, feed = as_diagram(*plan), plan[2]
    whole = cbd.simulate(d, dt=0.1, inputs={"u": feed}, backend="python")
    np.testing.assert_allclose(whole["y0"], by_hand(*plan)[0][0], atol=1e-12)
    pieces = cbd.Simulation(d, dt=0.1, backend="native")
    for part in np.split(feed, [1, 5]):
        pieces.run(inputs={"u": part})
    assert [y.tobytes() for y in whole.values()] == [y.tobytes() for y in pieces.trace.values()]
    assert whole.final == pieces.trace.final


@pytest.mark.parametrize("seed", range(80))
def test_any_signal_as_an_initial_value_against_the_interpreter(seed):
    plan = recipe(seed, [(N,), (N, N)])
    d = as_diagram(*plan)
    w = d.delay("w", d["x0"])
    w.next = cbd.add_at(w, -1, d["x0"][0])
    signals = [cbd.Signal(d, node) for node in d.nodes]
    for i, signal in enumerate([w.next, *random.Random(seed).sample(signals, 3)]):
        late = d.output(f"late{i}", d.delay(f"late{i}", initial=2 * signal))
        late.next = (late + signal) / 2
    truth, *others = (
        cbd.simulate(d, dt=0.1, inputs={"u": plan[2]}, backend=backend)
        for backend in ("interpreter", "python", "native")
    )
    for trace in others:
        for name in truth:
            np.testing.assert_allclose(trace[name], truth[name], atol=1e-12)


@pytest.mark.parametrize("longest", range(3, 30))
def test_native_code_may_be_cut_into_blocks_anywhere(longest, monkeypatch):
    monkeypatch.setattr("cbd.backends.llvm.LONGEST_RUN", longest)
    monkeypatch.setattr(native, "KEPT", {})
    printed = []
    monkeypatch.setattr(native, "machine_code", lambda text, _: printed.append(text) or 1 / 0)
    plan = recipe(0, [(N, N)])
    with pytest.raises(ZeroDivisionError):  # broken code could hang, so it is only verified
        cbd.simulate(as_diagram(*plan), dt=0.1, inputs={"u": plan[2]}, backend="native")
    jit.llvm.parse_assembly(printed[0], jit.context()).verify()
