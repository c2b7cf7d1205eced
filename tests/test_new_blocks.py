"""A new primitive is one class. One rule makes it native, and nothing else needs to know it."""

import runpy
from dataclasses import dataclass

import numpy as np
import pytest

import cbd
from cbd.backends.formulas import formula


@dataclass(unsafe_hash=True)
class Blend(cbd.Elementwise):
    """y = (1 - share) in1 + share in2"""

    share: float
    ports = ("in1", "in2")
    symbol = "mix"

    def compute(self, a, b):
        return a + self.share * (b - a)

    def is_linear(self, varying):
        return True

    def gradient(self, g, y, x):
        return [lambda: g * (1 - self.share), lambda: g * self.share]


class NativeBlend(Blend):
    pass


@formula.register
def blend(block: NativeBlend, n, x):
    return n.p.op("+", x[0], n.p.op("*", n.p.number(block.share), n.p.op("-", x[1], x[0])))


class Collatz(cbd.Block):
    """Plain Python, which cannot be traced."""

    def compute(self, n):
        return n / 2 if n % 2 == 0 else 3 * n + 1


def looped(kind, shape):
    """y = u + (y - u) / 4 + 3, so y = u + 4."""
    d = cbd.Diagram()
    y = d.unknown("y", np.zeros(shape))
    y.equals = d.put(kind(0.25), d.input("u", shape), y) + 3
    d.output("y", y)
    return d


@pytest.mark.parametrize("kind", [Blend, NativeBlend])
@pytest.mark.parametrize("shape", [(), (3,)])
def test_it_runs_in_a_linear_loop_and_expands(kind, shape, backend):
    d = looped(kind, shape)
    assert [loop.linear for loop in cbd.schedule(d).loops] == [True]
    for each in (d, cbd.expand(d)):
        trace = cbd.simulate(each, inputs={"u": np.ones((2, *shape))}, backend=backend)
        np.testing.assert_allclose(trace["y"], 5)


def test_it_draws_and_exports(tmp_path):
    d = looped(Blend, ())
    assert ">mix<" in cbd.drawing.to_svg(d)
    cbd.export(d, tmp_path / "m.tex")
    cbd.export(d, tmp_path / "m.py")
    assert runpy.run_path(str(tmp_path / "m.py"))["Model"]().step({"u": 1}) == {"y": 5}
    with pytest.raises(cbd.DiagramError, match=r"Blend .* calls Python"):
        cbd.export(d, tmp_path / "m.c")
    cbd.export(looped(NativeBlend, ()), tmp_path / "m.c")
    assert "0.25" in (tmp_path / "m.c").read_text()


def test_plain_python_is_called_as_it_is(backend):
    d = cbd.Diagram()
    n = d.output("n", d.delay("n", initial=6))
    n.next = n.through(Collatz())
    assert cbd.simulate(d, 9, backend=backend)["n"].tolist() == [6, 3, 10, 5, 16, 8, 4, 2, 1]


def test_a_sweep_does_not_hand_it_lanes():
    class Half(cbd.Elementwise):
        def compute(self, u):
            return u / 2 if u > 0 else 0.0

    d = cbd.Diagram()
    d.output("y", d.parameter("k", 1).through(Half()))
    runs = cbd.sweep(d, {"k": np.arange(-8, 8)}, steps=20_000, final_only=True)
    assert runs["y"].tolist() == [max(k, 0) / 2 for k in range(-8, 8)]


class Angles(cbd.Adder):
    def compute(self, a, b):
        return (a + b) % 360


class SubtractAt(cbd.AddAt):
    def compute(self, x, index, amount):
        return super().compute(x, index, -amount)


def test_a_subclass_with_its_own_compute_does_not_get_its_parents_native_rule(backend, tmp_path):
    d = cbd.Diagram()
    d.output("one", d.put(Angles(), d.time, 359))
    d.output("many", d.put(Angles(), d.time, [359, 0]))
    w = d.delay("w", [0, 0])
    w.next = d.put(SubtractAt(0), w, 1, 2)
    trace = cbd.simulate(d, 3, backend=backend)
    assert trace["one"].tolist() == [359, 0, 1]
    assert trace["many"].tolist() == [[359, 0], [0, 1], [1, 2]]
    assert trace.final["w"].tolist() == [0, -6]
    with pytest.raises(cbd.DiagramError, match="Angles"):
        cbd.export(d, tmp_path / "m.c")
