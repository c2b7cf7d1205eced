"""Every primitive against NumPy in each back end, and its gradient against finite differences."""

import numpy as np
import pytest

import cbd
from cbd.backends.formulas import formula
from cbd.backends.kernels import kernel
from cbd.blocks.maths import FUNCTIONS
from cbd.blocks.quiet import QuietCompare, QuietExtreme, QuietSelect
from cbd.blocks.sparse import BandSolve, Factorise


def add_at(x, index, amount, axis):
    result = x.copy()
    np.add.at(result, (*[slice(None)] * axis, index), amount)
    return result


def case(name, shapes, build, truth=None):
    """`build(m, *inputs)` is run with `m` as cbd on signals, and as NumPy on arrays."""
    return pytest.param(shapes, build, truth or (lambda *x: build(np, *x)), id=name)


BAND = np.tri(90, k=1) - np.tri(90, k=-3)
PAIRS = [((), ()), ((37,), ()), ((5, 1), (19,)), ((2, 1, 3), (4, 1))]
PRODUCTS = [
    ((5,), (5,)), ((9, 37), (37,)), ((37,), (37, 19)), ((11, 5), (5, 35)), ((3, 1), (1, 4)),
    ((1, 6), (6, 1)), ((1,), (1,)), ((1,), (1, 3)),
]  # fmt: skip
BINARY = {
    "add": lambda m, a, b: a + b,
    "subtract": lambda m, a, b: -a - b,
    "multiply": lambda m, a, b: a * b,
    "divide": lambda m, a, b: a / b,
    "mod": lambda m, a, b: (a - 0.5) % (b - 0.5) + (a - 0.5) // (b - 0.5),
    "compare": lambda m, a, b: 1 * (a < b) + 2 * (a >= b) + 4 * (a == a) + 8 * (a != b) + (a <= b),
    "logic": lambda m, a, b: 1 * ((a > 0.5) & (b > 0.5)) + 2 * ((a > 0.5) | ~(b > 0.5)),
    "where": lambda m, a, b: m.where(a > b, a * a, b),
    "clip": lambda m, a, b: m.clip(a, 0.3, b + 0.3),
}
SUBSCRIPTS = [
    1, -1, (2, 3), np.s_[1:], np.s_[::-1, ::2], np.s_[:, None], np.s_[..., 0],
    np.s_[None, ..., 4:1:-2], [0, 2, 0], np.s_[:, [[1, -1], [0, 1]]], np.s_[1, [3, 2]],
]  # fmt: skip
CASES = [
    *(case(f"{name}{shapes}", shapes, f) for name, f in BINARY.items() for shapes in PAIRS),
    *(
        case(f"{name}{shape}", [shape] * len(slopes), lambda m, *x, f=name: getattr(np, f)(*x))
        for name, slopes in FUNCTIONS.items()
        for shape in [(), (19,)]
    ),
    *(case(f"matmul{shapes}", shapes, lambda m, a, b: a @ b) for shapes in PRODUCTS),
    *(
        case(f"transposed matmul{a, b}", [a[::-1], b[::-1]], lambda m, a, b: a.T @ b.T)
        for a, b in PRODUCTS
    ),
    *(
        case(f"{name}{shape, axis}", [shape], lambda m, x, f=name, a=axis: getattr(x * 2, f)(a))
        for name in ["sum", "mean", "min", "max", "argmin", "argmax"]
        for shape, axis in [((37,), 0), ((3, 19), 0), ((3, 19), -1), ((2, 3, 4), 1), ((4, 3), None)]
    ),
    *(case(f"index {key}", [(3, 19)], lambda m, x, key=key: x[key]) for key in SUBSCRIPTS),
    case("signal index", [(5, 3), (5,)], lambda m, x, y: x[y.argmin()] + x.T[:, y.argmax()]),
    case("keepdims", [(3, 4)], lambda m, x: x / x.sum(1, keepdims=True)),
    case("any, all", [(3, 4)], lambda m, x: 2 * (x > 0.7).any(0) + (x > 0.3).all(0)),
    case("reshape", [(4, 6)], lambda m, x: (x + 1).T.reshape(2, -1, 3).transpose(1, 2, 0)),
    case("concatenate", [(2, 3), (2, 19)], lambda m, a, b: m.concatenate([a * 2, b, a], axis=1)),
    case("stack", [(), ()], lambda m, a, b: m.stack([a, b, 3.0])),
    case("stack columns", [(3,), (3,)], lambda m, a, b: m.stack([a, b], axis=-1)),
    case("outer", [(3,), (19,)], lambda m, a, b: m.outer(a, b)),
    case("square", [(3,)], lambda m, a: a**2 + 2**a + m.sign(a - 0.5)),
    case("sigmoid", [(19,)], lambda m, x: m.sigmoid(x), lambda x: 1 / (1 + np.exp(-x))),
    case("relu", [(19,)], lambda m, x: m.relu(x - 0.5), lambda x: (x - 0.5) * (x > 0.5)),
    case("softmax", [(3, 5)], lambda m, x: m.softmax(x), lambda x: (np.e**x.T / sum(np.e**x.T)).T),
    case("wire", [(3,)], lambda m, a: a.through(m.Wire()), lambda a: a),
    case("finite", [(3,)], lambda m, a: m.log(a - 0.5).through(m.Finite()), lambda a: a > 0.5),
    case("broadcast", [(3,)], lambda m, a: m.broadcast_to(a, (2, 3))),
    case("hardlimit", [(19,)], lambda m, x: m.hardlimit(x - 0.5), lambda x: np.sign(x - 0.5)),
    case(
        "add_at", [(3, 4), (3, 3)],
        lambda m, x, y: m.add_at(x, [1, -1, 1], y, axis=1),
        lambda x, y: add_at(x, [1, -1, 1], y, 1),
    ),
    *(
        case(
            f"solve{right}", [(right[0],) * 2, right],
            lambda m, a, b: m.solve(a + np.eye(len(a))[::-1] * len(a), b),
            lambda a, b: np.linalg.solve(a + np.eye(len(a))[::-1] * len(a), b),
        )
        for right in [(1,), (3,), (19, 2), (70,)]
    ),
    case(
        "banded solve", [(90, 90), (90, 2)],
        lambda m, a, b: m.solve(a * BAND + 4 * np.eye(90), b),
        lambda a, b: np.linalg.solve(a * BAND + 4 * np.eye(90), b),
    ),
    case("large matmul", [(210, 210), (210, 210)], lambda m, a, b: a @ b),
]  # fmt: skip


def prepared(shapes, build):
    random = np.random.default_rng(0)
    values = {f"x{i}": random.uniform(0.1, 0.9, shape) for i, shape in enumerate(shapes)}
    d = cbd.Diagram()
    inputs = [d.input(name, np.shape(value)) for name, value in values.items()]
    return d, inputs, d.output("y", build(cbd, *inputs)), values


@pytest.mark.parametrize("shapes, build, truth", CASES)
def test_value_and_gradient(shapes, build, truth, backend):
    d, inputs, y, values = prepared(shapes, build)
    random = np.random.default_rng(1)
    seed = random.normal(size=y.shape)
    for name, slope in zip(values, cbd.gradient((y * seed).sum(), inputs), strict=True):
        d.output("d" + name, slope)
    trace = cbd.simulate(d, 1, inputs=values, backend=backend)

    expected = truth(*values.values())
    assert trace["y"].shape == (1, *np.shape(expected))
    np.testing.assert_allclose(trace["y"][0], expected, rtol=1e-11, atol=1e-14)
    for name, value in values.items():
        nudge = 1e-7 * random.normal(size=np.shape(value))
        up, down = (truth(*(values | {name: value + h}).values()) for h in (nudge, -nudge))
        change = np.sum(seed * (np.asarray(up, float) - down)) / 2
        assert trace["d" + name].shape[1:] == np.shape(value)
        assert np.sum(trace["d" + name][0] * nudge) == pytest.approx(change, rel=1e-5, abs=1e-13)


def test_every_primitive_with_a_rule_has_a_row():
    built = {type(x.block) for row in CASES for x in prepared(*row.values[:2])[0].nodes}
    ruled = {
        kind for kind in (*formula.registry, *kernel.registry) if kind.__module__[:4] == "cbd."
    }
    errors = {cbd.Guard, cbd.Verdict}  # whose NaN is an error: see test_loops.py
    assert ruled - built == errors | {QuietCompare, QuietExtreme, QuietSelect, BandSolve, Factorise}


@pytest.mark.parametrize("wide", [False, True])
def test_quiet_logic_takes_a_comparison_with_nan_for_false(wide, backend):
    a, b = np.reshape(np.meshgrid(*[[-1, 0, 2, np.inf, np.nan]] * 2), (2, -1))
    d = cbd.Diagram()
    x, y = (d.input(name, len(a) if wide else ()) for name in "ab")
    wanted = {"<": a < b, "<=": a <= b, "==": a == b, "!=": (a < b) | (a > b), ">": a > b}
    for relation in wanted:
        d.add(relation, QuietCompare(relation), x, y)
    d.add("least", QuietExtreme("minimum"), x, y)
    d.add("most", QuietExtreme("maximum"), x, y)
    d.add("chosen", QuietSelect(), x, y, 7)
    # Logic on truths, which the LLVM printer does on bits.
    both = d["<="] * d["=="]
    d.add("logic", QuietSelect(), 1 - both, d.put(QuietExtreme("maximum"), d["<"], d[">"]), both)
    wanted |= {"least": np.where(a < b, a, b), "most": np.where(a > b, a, b)}
    wanted |= {"chosen": np.where(a, b, 7), "logic": ~np.isnan(a) & ~np.isnan(b)}
    inputs = {"a": a, "b": b}
    trace = cbd.simulate(d, 1 if wide else None, inputs=inputs, record=wanted, backend=backend)
    for name, values in wanted.items():
        np.testing.assert_equal(trace[name].ravel(), values, name)


@pytest.mark.parametrize("size, width", [(3, 1), (5, 4), (40, 2), (61, 8)])
def test_a_band_is_solved(size, width, backend):
    random = np.random.default_rng(size)
    matrix = np.triu(np.tril(random.normal(size=(size, size)), width), -width) + 9 * np.eye(size)
    padded = np.pad(matrix, [(0, 0), (width, width)])
    band = [row[i : i + 2 * width + 1] for i, row in enumerate(padded)]
    right = random.normal(size=(2, size))
    d = cbd.Diagram()
    d.output("y", d.put(BandSolve(), d.put(Factorise(), band), d.input("right", size)))
    trace = cbd.simulate(d, inputs={"right": right}, backend=backend)
    np.testing.assert_allclose(trace["y"], np.linalg.solve(matrix, right.T).T)


SPECIAL = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    1.0,
    -1.0,
    2.0,
    -2.5,
    1e-320,
    710.0,
    -1e308,
    np.inf,
    -np.inf,
    np.nan,
]


def test_scalars_give_the_same_bits_in_every_back_end_even_at_the_edges():
    d = cbd.Diagram()
    a, b = d.input("a"), d.input("b")
    signals = {name: getattr(np, name)(*[a, b][: len(rule)]) for name, rule in FUNCTIONS.items()}
    signals |= {name: build(cbd, a, b) for name, build in BINARY.items()}
    signals |= {"root": a**0.5, "two": 2**a, "no fma": a * b + a, "limit": cbd.hardlimit(a)}
    names = [signal.named(f"y {name}").node.path for name, signal in signals.items()]
    pairs = np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1))
    pairs = np.hstack([pairs, np.random.default_rng(0).normal(size=(2, 3000))])
    interpreter, python, native = (
        cbd.simulate(d, inputs=dict(zip("ab", pairs, strict=True)), record=names, backend=backend)
        for backend in ("interpreter", "python", "native")
    )
    for name in names:
        assert list(map(float.hex, interpreter[name])) == list(map(float.hex, native[name])), name
        assert list(map(float.hex, python[name])) == list(map(float.hex, native[name])), name
    with np.errstate(all="ignore"):
        for name, rule in FUNCTIONS.items():
            truth = getattr(np, name)(*pairs[: len(rule)])
            np.testing.assert_allclose(native[f"y {name}"], truth, rtol=1e-14, err_msg=name)


@pytest.mark.parametrize("shape", [(), (5,)])
def test_hardlimit_at_zero(shape, backend):
    d = cbd.Diagram()
    x = d.input("x") * np.ones(shape)
    d.output("plain", cbd.hardlimit(x))
    d.output("tie", cbd.hardlimit(x, at_zero=0.5, tolerance=1e-9))
    trace = cbd.simulate(d, inputs={"x": [-1, -1e-12, -0.0, 0, 1e-12, 1]}, backend=backend)
    assert (trace["plain"].T == [-1, -1, 1, 1, 1, 1]).all()
    assert (trace["tie"].T == [-1, 0.5, 0.5, 0.5, 0.5, 1]).all()


def test_the_first_wins_a_tie(backend):
    d = cbd.Diagram()
    x = d.input("x", 40)
    d.output("y", cbd.stack([x.argmin(), x.argmax()]))
    values = np.zeros(40)
    values[[7, 20, 39]], values[[17, 18, 33]] = -1, 1
    assert cbd.simulate(d, 1, inputs={"x": values}, backend=backend)["y"].tolist() == [[7, 17]]


def test_an_adder_of_thousands(backend):
    d = cbd.Diagram()
    x = d.input("x")
    d.output("y", d.add("sum", cbd.Adder("++-" * 1500), *[x] * 4500))
    assert cbd.simulate(d, inputs={"x": [2]}, backend=backend)["y"] == [3000]


@pytest.mark.parametrize("name", ["exp", "tanh"])
def test_vector_functions_are_right_to_rounding(name):
    random = np.random.default_rng(0)
    x = np.concatenate([SPECIAL, np.linspace(-750, 715, 5000), random.normal(size=5000)])
    x = np.concatenate([x, x * 1e-9, [709.78, -745.1]])
    d = cbd.Diagram()
    y = getattr(cbd, name)(d.constant(x)).named("y")
    with np.errstate(all="ignore"):
        truth = getattr(np, name)(x)
    result = cbd.simulate(d, 1, record=y, backend="native")["y"][0]
    np.testing.assert_allclose(result, truth, rtol=1e-15, atol=5e-324)


def test_a_gradient_survives_saturation_and_stops_at_delays(backend):
    d = cbd.Diagram()
    x = d.input("x")
    d.output("slope", cbd.gradient(cbd.sigmoid(x) + cbd.delay(x), x))
    trace = cbd.simulate(d, inputs={"x": [-800, 0, 800]}, backend=backend)
    assert trace["slope"].tolist() == [0, 0.25, 0]


def test_a_gradient_refuses_python_and_loops_by_name():
    d, body = cbd.Diagram(), cbd.Diagram("inner")
    body.output("y", body.input("x"))
    x = d.input("x")
    with pytest.raises(cbd.DiagramError, match=r'abs "abs" .* has no gradient'):
        cbd.gradient(cbd.function(abs)(x), x)
    with pytest.raises(cbd.DiagramError, match=r'inner "inner" .* has no gradient'):
        cbd.gradient(cbd.loop(body, x, limit=1)["y"], x)
