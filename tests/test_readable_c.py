"""Exported C that can be read beside the drawing, and still gives the simulation's numbers."""

import re
import subprocess

import numpy as np
import pytest
from test_equations import PID, oscillator, random_model
from test_exports import compiled, needs

import cbd

pytestmark = needs("cc")


def run(d, folder, steps):
    """The rows that the exported program prints, and whether it failed."""
    command = [compiled(d, folder, "-DCBD_MAIN", "-O0"), str(steps)]
    result = subprocess.run(command, capture_output=True, text=True)
    rows = [line.split(",") for line in result.stdout.splitlines()[1:]]
    return np.array(rows, dtype=float), result.returncode != 0


def simulated(d, steps):
    trace = cbd.simulate(d, steps, dt=0.1, backend="python")
    return np.transpose(list(trace.columns().values()))


def source_of(d, folder):
    cbd.export(d, folder / "model.c", dt=0.1)
    return (folder / "model.c").read_text()


def test_a_statement_for_each_block_and_no_helper(tmp_path):
    source = source_of(oscillator("Integrator"), tmp_path)
    assert re.findall(r"const double (\w+) = (.*);", source)[2:] == [
        ("zero", "0.0"),
        ("one", "1.0"),
        ("x", "m->state.x"),
        ("v", "m->state.v"),
        ("minus", "-x"),
    ]
    assert "m->state.v = v + m->dt * minus;" in source
    assert "static double" not in source
    assert len(source.splitlines()) < 110


def test_each_block_of_a_drawing_has_a_statement(tmp_path):
    d = cbd.load(PID)
    declared = re.findall(r"const double (\w+) =", source_of(d, tmp_path))
    assert {name.replace("/", "_") for name in cbd.schedule(d)} <= set(declared)
    assert (run(d, tmp_path, 50)[0] == simulated(d, 50)).all()


def test_a_loop_through_two_derivators_is_one_division(tmp_path):
    d = oscillator("Derivator")
    source = source_of(d, tmp_path)
    assert "const double x = solvable * (loop_offset / (1.0 - loop_gain));" in source
    assert "where z is x." in source
    assert "m->work" not in source
    # The backward difference of z = v + i x divides it by 1 - i dt at each step.
    exact = ((1 - 0.1j) ** -np.arange(40.0)).imag
    np.testing.assert_allclose(run(d, tmp_path, 40)[0][:, 1], exact, rtol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_random_models_give_the_simulations_very_bits(seed, tmp_path):
    d = random_model(seed)
    d.method = "heun" if seed > 5 else "euler"
    np.testing.assert_array_equal(run(d, tmp_path, 12)[0], simulated(d, 12))


def equations(gain):
    """z = gain z + t + 1"""
    d = cbd.Diagram()
    z = [d.output(f"z{i}", d.unknown(f"z{i}")) for i in range(len(gain))]
    for unknown, row in zip(z, gain, strict=True):
        unknown.equals = sum(a * x for a, x in zip(row, z, strict=True)) + d.time + 1
    return d


@pytest.mark.parametrize("size", [1, 2, 5, 13])
def test_linear_loops_against_numpy(size, tmp_path):
    gain = np.random.default_rng(size).normal(size=(size, size))
    if size > 1:
        gain[0, 0] = 1  # so that rows have to be swapped
    rows, _ = run(equations(gain), tmp_path, 3)
    exact = np.outer([1, 1.1, 1.2], np.linalg.solve(np.eye(size) - gain, np.ones(size)))
    np.testing.assert_allclose(rows[:, 1:], exact, rtol=1e-10)


@pytest.mark.parametrize("gain", [[[1 - 1e-15]], [[0.9, 0.3], [0.1, 0.7]], [[1, 0], [1, 0.5]]])
def test_a_singular_loop_fails_as_in_a_run(gain, tmp_path):
    with pytest.raises(cbd.SimulationError, match="singular"):
        cbd.simulate(equations(gain), 1)
    assert run(equations(gain), tmp_path, 1)[1]


FAILURES = {
    "a slope": lambda bad: cbd.integral(bad),
    "a comparison": lambda bad: bad < 1,
    "a condition": lambda bad: cbd.where(bad, 1, 2),
    "a minimum": lambda bad: cbd.minimum(1, bad),
    "a delay": lambda bad: cbd.delay(bad),
    "a missing input": lambda bad: cbd.multiplexer(bad.diagram.tick, 1, 2),
}


@pytest.mark.parametrize("name", FAILURES)
def test_it_fails_at_the_step_at_which_a_run_does(name, tmp_path):
    d = cbd.Diagram(method="euler")
    d.output("y", FAILURES[name](cbd.sqrt(1.5 - d.tick)))
    with pytest.raises(cbd.SimulationError) as caught:
        cbd.simulate(d, 6, dt=0.1)
    rows, failed = run(d, tmp_path, 6)
    assert (len(rows), failed) == (caught.value.step, True)


def test_a_name_cannot_end_a_comment_or_hide_a_helper(tmp_path):
    d = cbd.Diagram()
    y = d.unknown("*/ oops(); /*\\\n")
    y.equals = (y / 2 + 1).named("cbd_require")
    d.output("y", (y < d.time).named("cbd_lt") + y.named("solvable").named("bad"))
    assert run(d, tmp_path, 1)[0].tolist() == [[0, 2]]


def test_two_models_can_be_included_in_one_program(tmp_path):
    for name in "ab":
        cbd.export(oscillator("Derivator"), tmp_path / f"{name}.c", dt=0.5)
    (tmp_path / "both.c").write_text('#include "a.c"\n#include "b.c"\n')
    subprocess.run(["cc", "-std=c99", "-c", "both.c"], cwd=tmp_path, check=True)


def test_eulers_method_with_arrays_periods_and_a_loop_of_initial_values(tmp_path):
    d = cbd.Diagram(method="euler")
    x = d.integrator("x", initial=None)
    slow = d.delay("slow", initial=None, period=0.3)
    x.initial = 1 + slow / 3
    slow.initial = 2 - x / 5
    y = d.unknown("y")
    y.equals = slow - y / 4 + cbd.step(d, 0.25)
    x.derivative = -y
    slow.next = x
    d.output("v", cbd.integral(x * np.array([1.0, 2.0]) + y, np.zeros(2)))
    np.testing.assert_allclose(run(d, tmp_path, 12)[0], simulated(d, 12), rtol=1e-14)
