"""FMUs both ways: ours under FMPy, and any as a block."""

import numpy as np
import pytest
from test_exports import DIAGRAMS, landing, needs

import cbd
from cbd import course

fmpy = pytest.importorskip("fmpy")
validation = pytest.importorskip("fmpy.validation")
pytestmark = needs("cc")


def course_pid():
    d = cbd.Diagram("PID", method="euler")
    error = d.input("error")
    terms = [error, course.block("Integrator")(error, 0), course.block("Derivator")(error, 0)]
    gains = [d.parameter(name, 1) for name in ("Kp", "Ki", "Kd")]
    d.output("force", sum(gain * term for gain, term in zip(gains, terms, strict=True)))
    return d


def test_a_pid_in_a_loop_with_a_plant(tmp_path):
    """This master gets straight after it sets. The standard forbids that, but many do it."""
    whole = cbd.Diagram(method="euler")
    speed = whole.output("speed", whole.integrator("speed"))
    speed.derivative = (course_pid()(10 - speed, Kp=570, Ki=9, Kd=180) - 3 * speed**2) / 6000
    expected = cbd.simulate(whole, 300, dt=0.1)["speed"]

    cbd.export(course_pid(), tmp_path / "pid.fmu", dt=0.1)
    description = fmpy.read_model_description(tmp_path / "pid.fmu")
    places = {x.name: x.valueReference for x in description.modelVariables}
    unit = fmpy.instantiate_fmu(fmpy.extract(tmp_path / "pid.fmu", tmp_path / "unit"), description)
    unit.setupExperiment(startTime=0)
    unit.setReal([places[name] for name in ("Kp", "Ki", "Kd")], [570, 9, 180])
    unit.enterInitializationMode()
    unit.exitInitializationMode()
    speeds = [0.0]
    for k in range(299):
        unit.setReal([places["error"]], [10 - speeds[-1]])
        [force] = unit.getReal([places["force"]])
        unit.doStep(k * 0.1, 0.1)
        speeds.append(speeds[-1] + 0.1 * ((force - 3 * speeds[-1] ** 2) / 6000))
    unit.terminate()
    unit.freeInstance()
    np.testing.assert_allclose(speeds, expected, rtol=1e-13)


@pytest.mark.parametrize("name", ["awkward", "landing", "mlp"])
def test_fmpy_finds_no_fault(name, tmp_path):
    cbd.export(DIAGRAMS[name](), tmp_path / "unit.fmu", dt=0.1)
    assert validation.validate_fmu(str(tmp_path / "unit.fmu")) == []


def test_an_fmu_between_ticks_and_at_its_end(tmp_path):
    cbd.export(landing(), tmp_path / "ball.fmu", dt=0.1)
    result = fmpy.simulate_fmu(str(tmp_path / "ball.fmu"), stop_time=5, output_interval=0.25)
    np.testing.assert_allclose(result["height"][:5], 10 - 9.81 / 2 * result["time"][:5] ** 2)
    assert result["time"][-1] == pytest.approx(cbd.simulate(landing(), until=5).time[-1])


def test_an_fmu_with_a_late_start_an_input_and_an_output_called_time(tmp_path):
    d = cbd.Diagram(method="euler")
    d.output("time", d.time * d.parameter("k", 1) + cbd.integral(d.input("u")))
    cbd.export(d, tmp_path / "unit.fmu", dt=0.5)
    inputs = np.array([(5, 2), (6, 2)], dtype=[("time", float), ("u", float)])
    result = fmpy.simulate_fmu(
        str(tmp_path / "unit.fmu"),
        start_time=5,
        stop_time=6,
        output_interval=0.5,
        start_values={"k": 10},
        input=inputs,
    )
    assert result.tolist() == [(5, 0), (5.5, 6), (6, 12)]
