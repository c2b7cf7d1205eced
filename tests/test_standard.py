"""The standard blocks, the course's blocks, and linearisation."""

import json
import runpy

import numpy as np
import pytest
from scipy import signal

import cbd
from cbd import course


def run(build, backend="auto", u=None, **settings):
    d = cbd.Diagram()
    d.output("y", build(d if u is None else d.input("u")))
    return cbd.simulate(d, inputs=None if u is None else {"u": u}, backend=backend, **settings)["y"]


def test_sources(backend):
    def sampled(build):
        return run(build, backend, steps=7, dt=0.3).tolist()

    assert sampled(lambda d: cbd.step(d, at=0.9, before=2)) == [2, 2, 2, 1, 1, 1, 1]
    assert sampled(lambda d: cbd.pulse(d, 0.9, 0.3, at=0.6)) == [0, 0, 1, 0, 0, 1, 0]
    assert sampled(lambda d: cbd.sequence(d, [4, 5, 6])) == [4, 5, 6, 4, 5, 6, 4]
    assert sampled(lambda d: d.add("r", cbd.ramp, slope=10, at=1)) == pytest.approx(
        [0] * 4 + [2, 5, 8]
    )
    assert sampled(lambda d: cbd.sine(d, 2, 1 / 1.2)) == pytest.approx([0, 2, 0, -2, 0, 2, 0])


@pytest.mark.parametrize(
    "source, dt, area",
    [
        (lambda d: cbd.step(d, at=0.25), 0.1, 0.75),
        (lambda d: cbd.pulse(d, 0.3, 1e-6, at=0.05, height=1e6), 1, 4),
        (lambda d: cbd.lookup(d.time, [0, 0.5, 0.501, 0.502], [0, 0, 1000, 0]), 1, 1),
        (lambda d: cbd.lookup(d.time, np.arange(40) / 40, np.arange(40), False), 1, 19.5),
    ],
)
def test_the_default_lands_on_switching_times(source, dt, area, backend):
    assert run(lambda d: cbd.integral(source(d)), backend, until=1, dt=dt)[-1] == pytest.approx(
        area, rel=1e-9
    )


def test_a_fixed_step_sees_a_switch_at_a_tick_only_after_it(backend):
    y = run(lambda d: cbd.integral(cbd.step(d, at=0.9)), backend, until=1.2, dt=0.3, method="rk4")
    assert y == pytest.approx([0, 0, 0, 0, 0.3])


@pytest.mark.parametrize(
    "build, expected",
    [
        (cbd.saturation, [0, 1, 1, 0.5, -1, -0.5]),
        (cbd.dead_zone, [0, 2, 0, 0, -1, 0]),
        (lambda u: cbd.relay(u, on=5), [0, 5, 5, 5, 0, 0]),
        (lambda u: cbd.rate_limiter(u, 2, 1), [0, 1, 1, 0.5, 0, -0.5]),
        (lambda u: cbd.sample_and_hold(u, 1), [0, 0, 1, 1, -2, -2]),
        (lambda u: cbd.delay_by(u, 2, initial=9), [9, 9, 0, 3, 1, 0.5]),
        (lambda u: cbd.derivator(u, 7), [7, 6, -4, -1, -5, 3]),
        (lambda u: cbd.multiplexer(abs(u), 4, 5, 6, u), [4, 3, 5, 4, 6, 4]),
    ],
)
def test_blocks_of_one_input(build, expected, backend):
    assert run(build, backend, [0, 3, 1, 0.5, -2, -0.5], dt=0.5).tolist() == expected


@pytest.mark.parametrize("entries", [2, 9, 17, 32, 33, 50])
def test_a_lookup_table(entries, backend):
    random = np.random.default_rng(0)
    x, y = np.sort(random.normal(size=entries)), random.normal(size=entries)
    u = np.append(random.normal(size=99) * 2, x)
    np.testing.assert_allclose(run(lambda u: cbd.lookup(u, x, y), backend, u), np.interp(u, x, y))
    stairs = y[np.maximum(np.searchsorted(x, u, "right") - 1, 0)]
    assert (run(lambda u: cbd.lookup(u, x, y, interpolate=False), backend, u) == stairs).all()


def test_a_large_table_is_searched_in_halves(backend):
    random = np.random.default_rng(0)
    x, y = np.sort(random.normal(size=100_000)), random.normal(size=100_000)
    u = np.append(random.normal(size=20), [x[0], x[-1], -9, 9]).reshape(-1, 2)
    d = cbd.Diagram()
    d.output("y", cbd.lookup(d.input("u", 2), x, y))
    trace = cbd.simulate(d, inputs={"u": u}, backend=backend)
    np.testing.assert_allclose(trace["y"], np.interp(u, x, y))
    assert [node.shape for node in d.nodes if isinstance(node.block, cbd.Compare)] == [(2,)] * 17


def test_a_derivator_at_a_small_dt_and_between_ticks(backend):
    assert run(lambda d: cbd.derivator(d.time), backend, steps=9, dt=1e-7)[1:] == pytest.approx(1)
    y = run(lambda d: cbd.integral(cbd.derivator(d.time**2)), backend, until=2.5)
    assert y == pytest.approx([0, 0, 1, 2.5])


def test_a_thermostat_switches_at_its_thresholds_whatever_dt_is(backend):
    d = cbd.Diagram()
    warmth = d.integrator("warmth", 20)
    warmth.derivative = cbd.relay(warmth, 19, 21, off=30, on=10) - warmth
    events = cbd.simulate(d, until=1, backend=backend).events
    assert [event.name for event in events[:2]] == ["relay/on", "relay/off"]
    assert [e.time for e in events] == pytest.approx(np.log(10 / 9) + np.log(11 / 9) * np.arange(5))


@pytest.mark.parametrize("top, bottom", [([2], [1, 1, 1]), ([1, 0, 3], [2, 1, 0.5]), ([3], [2])])
def test_linear_systems(top, bottom, backend):
    u, t = np.random.default_rng(0).normal(size=30), np.arange(30) * 0.2
    matrices = signal.tf2ss(top, bottom)
    held = signal.lsim(matrices, u, t, interp=False)[1]
    sampled = signal.dlsim((*matrices, 0.2), u)[1][:, 0]
    for discrete, truth in [(False, held), (True, sampled)]:
        for build, settings in [
            (cbd.transfer_function, (top, bottom)),
            (cbd.state_space, matrices),
        ]:
            y = run(
                lambda u, f=build, s=settings, z=discrete: f(u, *s, discrete=z), backend, u, dt=0.2
            )
            np.testing.assert_allclose(y, truth, atol=1e-7)


def as_transfer_function(u, top, bottom, **settings):
    """Every second coefficient is a parameter."""
    d = u.diagram
    top, bottom = (
        [d.parameter(f"{name}{i}", x) if i % 2 else x for i, x in enumerate(each)]
        for name, each in [("b", top), ("a", bottom)]
    )
    return cbd.transfer_function(u, top, bottom, **settings)


def as_vectors(u, top, bottom, **settings):
    d = u.diagram
    bottom = d.parameter("a", np.trim_zeros(bottom, "f"))
    return cbd.transfer_function(u, d.parameter("b", np.trim_zeros(top, "f")), bottom, **settings)


def as_state_space(u, top, bottom, **settings):
    d = u.diagram
    a, b, c, direct = signal.tf2ss(np.trim_zeros(top, "f"), np.trim_zeros(bottom, "f"))
    a = a.tolist()
    a[0][1] = d.parameter("a", a[0][1])
    direct = d.parameter("d", direct.item())
    return cbd.state_space(u, a, b, d.parameter("c", c[0]), direct, **settings)


@pytest.mark.parametrize("form", [as_transfer_function, as_vectors, as_state_space])
@pytest.mark.parametrize("top", [[0, 2], [1, 0.5, 3]])
def test_linear_systems_with_parameters_and_periods(form, top, backend):
    bottom = [0, 2, 1, 0.5]
    system = np.trim_zeros(top, "f"), bottom[1:]
    u, t = np.random.default_rng(0).normal(size=12), np.arange(12) * 0.1

    def output(**settings):
        return run(lambda u: form(u, top, bottom, **settings), backend, u, dt=0.1)

    np.testing.assert_allclose(output(), signal.lsim(system, u, t, interp=False)[1], atol=1e-7)
    np.testing.assert_allclose(output(discrete=True), signal.dlsim((*system, 1), u)[1][:, 0])
    slow = signal.dlsim((*system, 1), u[::3])[1].repeat(3)
    np.testing.assert_allclose(output(discrete=True, period=0.3), slow)
    np.testing.assert_allclose(output(period=0.3), slow)


def test_a_discrete_filter_is_swept_saved_and_exported(tmp_path):
    d = cbd.Diagram()
    pole, period = d.parameter("pole", 0.5), d.parameter("period", 0.5)
    d.output("x", cbd.transfer_function(cbd.step(d), [1], [1, -pole], period=period))
    cbd.save(d, tmp_path / "d.json")
    grid = {"pole": [0.5, 2], "period": [0.5, 0.7]}
    runs = cbd.sweep(cbd.load(tmp_path / "d.json"), grid, until=1.5, dt=0.1)
    assert runs["x"][..., -1].tolist() == [[1.75, 1.5], [7, 3]]
    cbd.export(d, tmp_path / "d.py", dt=0.25)
    model = runpy.run_path(tmp_path / "d.py")["Model"]()
    assert [model.step()["x"] for _ in range(5)] == [0, 0, 1, 1, 1.5]
    with pytest.raises(cbd.SimulationError, match="whole number of ticks"):
        cbd.simulate(d, 2, dt=0.3)


@pytest.mark.parametrize("period, area", [(None, 5), (2, 4)])
def test_a_discrete_system_holds_its_coefficients_between_ticks(period, area):
    for build in (
        lambda d: cbd.transfer_function(d.time, [d.time], [1], True, period),
        lambda d: cbd.state_space(d.time, 0, 0, 0, d.time, None, True, period),
    ):
        assert run(lambda d, f=build: cbd.integral(f(d)), until=3)[-1] == pytest.approx(area)


def test_a_filter_with_no_direct_term_closes_no_algebraic_loop():
    d = cbd.Diagram()
    k = d.parameter("k", 2)
    error = d.add("error", cbd.Adder("+-"), 1)
    y = cbd.transfer_function(error, [0, k], [k, 1], period=1)
    d.connect(y + cbd.state_space(error, [[-k]], k, k), "error.in2")
    assert not cbd.schedule(d).loops


def test_a_filters_picture_has_its_period_and_its_coefficients_wires():
    d = cbd.Diagram()
    y = cbd.transfer_function(d.input("u"), [1], [1, -0.5], period=0.25)
    y = cbd.transfer_function(y, [1], [1, 3], period=d.parameter("period", 1))
    d.output("y", cbd.transfer_function(y, [1], [1, d.parameter("pole", 1)]))
    for words in ["z \N{MINUS SIGN} 0.5", "z + 3", "period = 0.25", "denominator[1]"]:
        assert words in cbd.drawing.to_svg(d)


@pytest.mark.parametrize(
    "build, problem",
    [
        (lambda u: cbd.transfer_function(u, [[[1]], [[2]]], [[[1, 1]], [[1, 2]]]), "flat list"),
        (lambda u: cbd.transfer_function(u, [[1], [2]], [1, 1, 1]), "flat list"),
        (lambda u: cbd.transfer_function(u, [1], [1, [u, 2]]), "flat list"),
        (lambda u: cbd.transfer_function(u, [u, 1, 1], [0, 1, 1]), "outgrow"),
        (lambda u: cbd.state_space(u, [[[1]]], 1, 1), "must be a matrix"),
        (lambda u: cbd.state_space(u, [[u, 1], [1]], [1, 1], [1, 1]), "one shape"),
        (lambda u: cbd.state_space(u, 1, [[1, 1, 1]], [[1], [1]], np.ones((3, 2))), "p by m"),
        (lambda u: cbd.state_space(u, 1, [[1, 1]], [[1], [1]], np.ones(4)), "p by m"),
    ],
)
def test_a_table_of_the_wrong_shape_is_not_read_as_another(build, problem):
    with pytest.raises(cbd.DiagramError, match=problem):
        build(cbd.Diagram().input("u"))


def test_a_lone_nested_row_is_one_polynomial():
    top, bottom, _ = signal.cont2discrete(([1], [1, 1]), 0.5)
    y = run(lambda d: cbd.transfer_function(cbd.step(d), top, bottom, period=0.5), until=1, dt=0.5)
    assert top.shape == (1, 2)
    assert y == pytest.approx(1 - np.exp([0, -0.5, -1]))


def test_a_leading_coefficient_that_turns_0_is_named():
    with pytest.raises(cbd.SimulationError, match="first coefficient"):
        run(lambda u: cbd.transfer_function(u, [1], [u, 1], discrete=True), u=[1, 0])


def control_loop(**settings):
    d = cbd.Diagram()
    d.add("plant", cbd.transfer_function, numerator=[1], denominator=[1, 1, 1])
    d.connect(d.output("push", cbd.pid(d.input("goal") - d["plant"], **settings)), "plant")
    d.output("y", d["plant"])
    return d


def test_a_pid_loop_and_its_linearisation(backend):
    d = control_loop(kp=3, ki=1, kd=0.5, bandwidth=10)
    top = [3 + 5, 31, 10]  # over s (s + 10)
    closed = signal.lti(top, np.polyadd(np.polymul([1, 10, 0], [1, 1, 1]), top))
    trace = cbd.simulate(d, until=8, dt=0.1, inputs={"goal": 1}, backend=backend)
    np.testing.assert_allclose(trace["y"], closed.step(T=trace.time)[1], atol=1e-7)
    a, b, c, through = cbd.linearise(d)
    np.testing.assert_allclose(signal.ss2tf(a, b, c, through)[1], closed.den)
    assert through.tolist() == [[8], [0]]


def test_anti_windup():
    def run_with(**settings):
        d = control_loop(kp=2, ki=2, high=1.1, **settings)
        return cbd.simulate(d, until=30, dt=0.05, inputs={"goal": np.repeat([5, 0.5], [300, 301])})

    wound, drained = run_with(tracking=0), run_with()
    assert wound["push"].max() == drained["push"].max() == 1.1
    assert wound["push"][-1] == 1.1
    assert drained["push"][300] < 0


@pytest.mark.parametrize("sine", [cbd.sin, cbd.function(np.sin)])
def test_linearising_a_pendulum(sine):
    d = cbd.Diagram()
    angle, speed = d.integrator("angle"), d.integrator("speed")
    angle.derivative = speed
    speed.derivative = d.input("torque") ** 2 - d.parameter("g", 1) * sine(angle)
    d.output("height", -cbd.cos(angle))
    model = cbd.linearise(d, {"angle": 2}, {"torque": 3}, parameters={"g": 9})
    truth = [[0, 1], [-9 * np.cos(2), 0]], [[0], [6]], [[np.sin(2), 0]], [[0]]
    for matrix, expected in zip(model, truth, strict=True):
        np.testing.assert_allclose(matrix, expected, atol=1e-8)
    assert (model.states, model.discrete) == (["angle", "speed"], False)


def test_python_control_takes_a_linearisation():
    control = pytest.importorskip("control")
    assert control.dcgain(control.ss(*cbd.linearise(control_loop(kp=1, ki=1))))[1] == pytest.approx(
        1
    )


def test_a_sampled_diagram_linearises_and_a_mixed_one_is_refused():
    d = cbd.Diagram()
    x = d.output("x", d.delay("x", [1, 2]))
    x.next = x * x[::-1]
    assert cbd.linearise(d).A.tolist() == [[2, 1], [2, 1]]
    cbd.integral(x)
    with pytest.raises(cbd.DiagramError, match="different rates"):
        cbd.linearise(d)


def from_course(record, others):
    d = cbd.Diagram(method="euler")
    for name in record["inputs"]:
        d.input(name)
    for name in record["outputs"]:
        d.output(name, d.add(f"({name})", cbd.Wire()))
    for part in record["blocks"]:
        kind = part["type"]
        inner = (
            from_course(others[kind], others)
            if kind in others
            else course.block(kind, **part["params"])
        )
        d.add(part["name"], inner)
    for source, target in record["wires"]:
        d.connect(source, target if "." in target else f"({target})")
    return d


def test_the_courses_traces(shared, backend):
    cases = [
        c
        for c in json.loads((shared / "course_traces.json").read_text())["traces"]
        if "diagram" in c
    ]
    assert len(cases) == 8
    for case in cases:
        record, inputs = case["diagram"], {}
        if case["name"] == "pid_train":  # pyCBD adds up its time, so give it that same time
            blocks = [part for part in record["blocks"] if part["type"] != "Time"]
            wires = [
                [source.replace("t.OUT1", "t") if source == "t.OUT1" else source, to]
                for source, to in record["wires"]
            ]
            record = record | {"inputs": ["t"], "blocks": blocks, "wires": wires}
            inputs = {"t": np.cumsum([0] + [case["dt"]] * case["steps"])}
        d = from_course(record, case["subdiagrams"])
        trace = cbd.simulate(d, case["steps"], dt=case["dt"], inputs=inputs, backend=backend)
        for name, values in case["outputs"].items():
            ours = trace[name][:: case["every"]]
            np.testing.assert_allclose(
                ours, values, rtol=1e-9, atol=1e-10, err_msg=f"{case['name']} {name}"
            )


def test_the_courses_blocks_without_its_data():
    d = cbd.Diagram()
    two, three, zero = map(d.constant, (2, 3, 0))
    results = [
        course.block("And")(two, three), course.block("OrBlock")(zero, three),
        course.block("Modulo")(-7, three), course.block("Root")(8, three),
        course.block("Generic", block_operator="fabs")(-two), course.block("Clamp", max=2.5)(three),
        course.block("Min", numberOfInputs=3)(two, zero, three), course.block("Equals")(two, 2),
    ]  # fmt: skip
    d.output("y", cbd.stack(results))
    assert cbd.simulate(d, 1)["y"].tolist() == [[3, 3, -1, 2, 2, 2.5, 0, 1]]


def test_linearising_on_a_limit_and_through_a_long_delay():
    d = cbd.Diagram()
    d.output("y", cbd.saturation(2 * d.input("u"), 0, 1))
    assert cbd.linearise(d).D == 2
    cbd.delay_by(d["u"], 2)
    with pytest.raises(cbd.DiagramError, match="counts ticks"):
        cbd.linearise(d)
