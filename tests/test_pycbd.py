"""Programs that were written for pyCBD."""

import math
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

import cbd
from cbd import cli, course
from cbd import pycbd as py


def model(blocks, wires, kind=py.CBD, inputs=(), name="m"):
    """A CBD with an output y. A wire is "source>target", with .port where it is needed."""
    m = kind(name, inputs, ["y"])
    for block in blocks:
        m.addBlock(block)
    for wire in wires.split():
        (source, _, output), (target, _, port) = (end.partition(".") for end in wire.split(">"))
        m.addConnection(source, target, input_port_name=port or None, output_port_name=output)
    return m


def run(m, until, dt=1.0):
    simulator = py.Simulator(m)
    simulator.setDeltaT(dt)
    simulator.run(until)
    return values(m)


def values(block, port="y"):
    return [sample.value for sample in block.getSignalHistory(port)]


def decay(step_port=""):
    blocks = [py.IntegratorBlock("x"), py.NegatorBlock("minus"), py.ConstantBlock("start", 1)]
    wires = "x>minus minus>x start>x.IC x>y"
    if step_port:
        return model([*blocks, py.ConstantBlock("h", 0.25)], f"{wires} h>x.{step_port}")
    return model(blocks, wires)


def clock_only():
    return model([py.TimeBlock("t")], "t>y")


class Highest(py.BaseBlock):
    def __init__(self, name, limit=math.inf):
        super().__init__(name, ["IN1"], ["OUT1", "when"])
        self.best = -math.inf
        self.limit = limit

    def compute(self, curIteration):
        value = self.getInputSignal(curIteration).value
        if value > self.limit:
            raise StopIteration("too high")
        if value > self.best:
            self.best = value
            self.when = self.getClock().getTime(curIteration)
        self.appendToSignal(self.best)
        self.appendToSignal(self.when, "when")


class OwnDelay(py.BaseBlock):
    def __init__(self, name):
        super().__init__(name, ["IN1", "IC"], ["OUT1"])

    def getDependencies(self, curIteration):
        source = self.getInputPortByName("IC").getIncoming().source
        assert source is self.getPortConnectedToInput("IC")
        return [] if curIteration else [source]

    def compute(self, curIteration):
        port = (curIteration - 1, "IN1") if curIteration else (0, "IC")
        self.appendToSignal(self.getInputSignal(*port).value)


def highest(**settings):
    blocks = [py.SequenceBlock("u", [1, 3, 2, 5]), Highest("top", **settings)]
    return model(blocks, "u>top top>y")


def test_an_input_that_nothing_reads_may_stay_unconnected():
    inner = model([py.NegatorBlock("n")], "u>n n>y", inputs=["u", "spare"], name="inner")
    assert run(model([inner, py.TimeBlock("t")], "t>inner.u inner.y>y"), 3) == [0, -1, -2]
    with pytest.raises(cbd.DiagramError, match=r'port "u" .* is not connected'):
        run(model([inner.clone(), py.TimeBlock("t")], "t>inner.spare inner.y>y"), 3)


def test_every_block_of_the_course_is_there():
    assert [k for k in course.KINDS if not {k, k + "Block"} & set(py.__all__)] == []


@pytest.mark.parametrize(
    ("block", "inputs", "expected"),
    [
        (lambda: py.AdderBlock("b", 3), [1, 2, 4], 7),
        (lambda: py.ModuloBlock("b"), [-7, 3], -1),
        (lambda: py.RootBlock("b"), [27, 3], 3),
        (lambda: py.GainBlock("b", 4), [2], 8),
        (lambda: py.GenericBlock("b", "ceil"), [2.2], 3),
        (lambda: py.ClampBlock("b", 0, 5), [7], 5),
        (lambda: py.ClampBlock("b", use_const=False), [7, 0, 6], 6),
        (lambda: py.SplitBlock("b", 3), [7], 7),
        (lambda: py.ABSBlock("b"), [-7], 7),
    ],
)
def test_unnamed_inputs_are_taken_in_order(block, inputs, expected):
    sources = [py.ConstantBlock(f"c{i}", x) for i, x in enumerate(inputs)]
    wires = " ".join(f"c{i}>b" for i in range(len(inputs)))
    assert run(model([*sources, block()], wires + " b>y"), 1) == approx([expected])


@pytest.mark.parametrize(
    ("until", "dt", "samples"),
    [(2.5, 1, 2), (0.3, 0.1, 3), (1, 0.3, 3), (0, 1, 0), (20, 1e-3, 20000)],
)
def test_a_run_takes_the_steps_that_end_in_time(until, dt, samples):
    assert len(run(clock_only(), until, dt)) == samples


def test_time_is_added_up():
    m = clock_only()
    assert run(m, 1.1, 0.1)[-1] == 0.9999999999999999
    assert all(time == value for time, value in m.getSignalHistory("y"))


def test_each_run_starts_afresh():
    m = decay()
    assert run(m, 1.5, 0.5) == [1, 0.5, 0.25]
    m.getBlockByName("start").setValue(16)
    assert run(m, 0.75, 0.25) == [16, 12, 9]


@pytest.mark.parametrize("port", ["DT", "delta_t"])
def test_a_port_for_the_step(port):
    assert run(decay(port), 3) == [1, 0.75, 0.5625]


def test_a_clock_whose_step_changes():
    blocks = [py.Clock("c", 0.5, 10), py.SequenceBlock("h", [1, 2, 4]), py.TimeBlock("t")]
    blocks += [py.ConstantBlock("one", 1), py.IntegratorBlock("sum"), py.DerivatorBlock("slope")]
    m = model(blocks, "h>c.h one>sum t>sum.IC t.relative>slope one>slope.IC sum>y")
    assert run(m, 22) == values(blocks[2], "OUT1") == [10, 10.5, 11.5, 13.5, 17.5, 18.5]
    assert values(blocks[-1], "OUT1") == [1] * 6


def nested():
    """y = 2 - y / 2, by way of an inner CBD and one that is only a wire."""
    half = model([py.GainBlock("gain", -0.5)], "IN1>gain gain>y", inputs=["IN1"], name="half")
    wire = model([], "IN1>y", inputs=["IN1"], name="wire")
    blocks = [py.ConstantBlock("two", 2), py.AdderBlock("sum"), half, wire]
    return model(blocks, "two>sum half.y>sum sum>wire wire.y>half sum>y")


def test_a_loop_through_the_hierarchy():
    m = nested()
    assert run(m, 1) == approx([4 / 3])
    assert values(m.find("half.gain")[0], "OUT1") == approx([-2 / 3])
    assert m.find("half.IN1")[0].getHistory()[0].value == approx(4 / 3)

    flat = m.flattened()
    assert [block.getBlockName() for block in flat.getBlocks()] == ["two", "sum", "half.gain"]
    assert run(flat, 1) == approx([4 / 3])
    assert m.hasBlock("half")


def test_a_long_chain_can_be_cloned():
    blocks = [py.ConstantBlock("0"), *(py.AddOneBlock(str(i + 1)) for i in range(400))]
    m = model(blocks, " ".join(f"{i}>{i + 1}" for i in range(400)) + " 400>y")
    run(m, 1)
    twin = m.clone()
    assert values(twin) == []
    twin.getBlockByName("0").setValue(5)
    assert run(twin, 1) == [405]
    assert values(m) == run(m, 1) == [400]


def test_real_time_and_a_listing(monkeypatch, capsys):
    waits = []
    clock = SimpleNamespace(monotonic=lambda: sum(waits), sleep=waits.append)
    monkeypatch.setattr("cbd.pycbd.simulator.time", clock)
    simulator = py.Simulator(clock_only())
    simulator.setRealTime(scale=2)
    simulator.setVerbose()
    simulator.run(3)
    assert waits == [0, 2, 2]
    assert capsys.readouterr().out.endswith("m.y = 2.0\n")


def test_dependencies_and_their_order():
    def order(m, iteration):
        graph = py.createDepGraph(m, iteration)
        parts = py.TopologicalScheduler().obtain(graph, iteration, 0.0)
        return [[block.getBlockName() for block in part] for part in parts]

    assert order(nested(), 1) == [["two"], ["sum", "gain"]]
    assert order(decay(), 0) == [["start"], ["x"], ["minus"]]
    assert order(decay(), 1) == [["x"], ["minus"], ["start"]]


def test_a_block_with_its_own_compute():
    m = highest()
    assert run(m, 2, 0.5) == [1, 3, 3, 5]
    assert values(m.getBlockByName("top"), "when") == [0, 0.5, 0.5, 1.5]
    assert m.getBlockByName("top").best == 5


def test_its_exception_ends_the_run_and_keeps_the_samples():
    m = highest(limit=4)
    with pytest.raises(StopIteration, match="too high"):
        run(m, 9)
    assert values(m) == [1, 3, 3]


def test_its_own_dependencies_let_it_close_a_loop():
    blocks = [py.ConstantBlock("one", 1), OwnDelay("a"), OwnDelay("b"), py.AdderBlock("sum")]
    m = model(blocks, "one>a.IC one>b.IC b>a sum>b a>sum b>sum a>y")
    assert run(m, 7) == [1, 1, 2, 3, 5, 8, 13]


def test_a_condition_may_read_signals_and_set_constants():
    blocks = [py.ConstantBlock("rate", 1), py.IntegratorBlock("x"), py.ConstantBlock("zero")]
    m = model(blocks, "rate>x zero>x.IC x>y")

    def condition(m, iteration):
        if iteration == 2:
            m.getBlockByName("rate").setValue(10)
        return iteration and m.getSignalHistory("y")[-1].value > 15

    simulator = py.Simulator(m)
    simulator.setTerminationCondition(condition)
    simulator.run()
    assert values(m) == [0, 1, 2, 12, 22]
    assert simulator.getTime() == 5


def test_collectors_logs_and_tables(tmp_path, caplog):
    (tmp_path / "in.csv").write_text("time,u\n1,4\n3,8\n")
    table = py.ReadCSV("table", tmp_path / "in.csv", py.Interpolation.LINEAR)
    last = py.SignalCollectorBlock("last", 2)
    place = py.PositionCollectorBlock("place", 1)
    blocks = [table, last, place, py.LoggingBlock("log", "high"), py.ConstantBlock("c", 7)]
    m = model(blocks, "table.u>y table.u>last c>place.X table.u>place.Y table.u>log")
    assert run(m, 5) == [4, 4, 6, 8, 8]
    assert last.data_xy == ([3, 4], [8, 8])
    assert place.data == [(7, 8)]
    assert caplog.messages[-1] == "At t = 4: high"


@pytest.mark.parametrize(
    ("hold", "repeat", "expected"),
    [(0, False, [4, 4, 4, 8, 8]), (1, False, [4, 4, 8, 8, 8]), (2, True, [8, 4, 6, 8, 4])],
)
def test_between_the_rows_of_a_table(tmp_path, hold, repeat, expected):
    (tmp_path / "in.csv").write_text("time,u\n1,4\n3,8\n")
    table = py.ReadCSV("table", tmp_path / "in.csv", hold, repeat=repeat)
    assert run(model([table], "table.u>y"), 5) == expected


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_an_fmu_in_a_loop(tmp_path):
    plant = cbd.Diagram("plant", method="euler")
    x = plant.output("x", plant.integrator("x", 1))
    x.derivative = plant.input("u")
    cbd.export(plant, tmp_path / "plant.fmu")
    blocks = [py.FMUBlock("plant", tmp_path / "plant.fmu", output_name="x"), py.NegatorBlock("n")]
    assert run(model(blocks, "plant>n n>plant plant>y"), 1.5, 0.5) == [1, 0.5, 0.25]


class Words(py.BaseBlock):
    def compute(self, curIteration):
        self.appendToSignal("one")


@pytest.mark.parametrize(
    ("block", "wires", "error", "message"),
    [
        (lambda: py.InverterBlock("b"), "t>b b>y", ZeroDivisionError, r'"b" \(test_pycbd.py:\d+\)'),
        (lambda: py.MultiplexerBlock("b"), "t>b t>b t>b.select b>y", IndexError, "step 2"),
        (lambda: py.LoggingBlock("b", "no", py.logging.ERROR), "t>b t>y", SystemExit, "1"),
        (lambda: py.AdderBlock("b"), "t>b b>y", cbd.DiagramError, '"IN2" of AdderBlock "m.b"'),
        (lambda: py.DelayBlock("b"), "t>b t>b", cbd.DiagramError, "no free port"),
        (lambda: py.DelayBlock("b"), "t>b.ic", cbd.DiagramError, 'no input "ic"'),
        (lambda: py.DelayBlock("b"), "t>y b>y", cbd.DiagramError, "already driven"),
        (lambda: py.DelayBlock("t"), "", cbd.DiagramError, "already has a block"),
        (lambda: py.BaseBlock("b"), "t>y", cbd.DiagramError, "no method compute"),
        (lambda: Words("b", [], ["OUT1"]), "b>y", cbd.SimulationError, "only numbers"),
    ],
)
def test_mistakes(block, wires, error, message):
    with pytest.raises(error, match=message):
        run(model([py.TimeBlock("t"), block()], wires), 5)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"compute": lambda b, i: [b.appendToSignal(i), b.appendToSignal(0)]}, "2 values in 1"),
        ({"compute": lambda b, i: i or b.appendToSignal(i)}, "1 values in 2"),
        (
            {"compute": lambda b, i: b.getPortConnectedToInput("IN1").getHistory()},
            'cannot read the samples of port "OUT1" of TimeBlock',
        ),
        (
            {"compute": Highest.compute, "getDependencies": lambda b, i: b.getInputPorts()},
            "drives none of its inputs",
        ),
        ({"appendToSignal": lambda b, value: None}, "its own appendToSignal"),
    ],
)
def test_a_subclass_that_would_give_other_numbers_than_in_pycbd_is_refused(methods, message):
    block = type("Mine", (py.NegatorBlock,), methods)("b")
    with pytest.raises((cbd.DiagramError, cbd.SimulationError), match=message):
        run(model([py.TimeBlock("t"), block], "t>b b>y"), 3)


@pytest.mark.parametrize(
    ("kind", "method"), [(py.ConstantBlock, "getValue"), (py.Clock, "compute")]
)
def test_a_method_that_only_pycbd_would_call_is_refused(kind, method):
    block = type("Mine", (kind,), {method: lambda *_: 1})("b")
    with pytest.raises(cbd.DiagramError, match=f"its own {method}"):
        run(model([py.TimeBlock("t"), block], "t>y"), 3)


def test_a_setting_cannot_be_changed_through_an_attribute():
    for block, name in [
        (py.GainBlock("b", 2), "_value"),
        (py.ConstantBlock("b"), "_ConstantBlock__value"),
        (py.ClampBlock("b"), "max"),
    ]:
        with pytest.raises(cbd.DiagramError, match=f"attribute {name} of"):
            setattr(block, name, 5)
        block.remark = "any other attribute is the student's own"


def test_what_is_missing_is_refused_by_name():
    with pytest.raises(cbd.DiagramError, match=r"no StateEvent.*method event"):
        py.StateEvent("y")
    with pytest.raises(cbd.DiagramError, match="no Direction"):
        _ = py.Direction.FROM_ABOVE
    simulator = py.Simulator(clock_only())
    with pytest.raises(AttributeError, match=r"no registerStateEvent.*method event"):
        simulator.registerStateEvent(None)
    simulator.setTerminationCondition(lambda m, i: simulator.setTerminationTime(2))
    with pytest.raises(cbd.SimulationError, match="termination time cannot change"):
        simulator.run(5)


def test_a_clock_cannot_drive_the_steps_of_a_diagram():
    m = model([py.Clock("c", 1), py.SequenceBlock("h", [1, 2])], "h>c.h c.time>y")
    with pytest.raises(cbd.SimulationError, match=r'Clock "c".*not the run\'s dt'):
        cbd.simulate(m.diagram(), 3)


def test_a_model_as_a_diagram(tmp_path):
    m = decay()
    m.addConnection("x", m.addBlock(py.SignalCollectorBlock("seen")))
    runs = cbd.sweep(m.diagram(), {"start": [1, 2]}, steps=3, dt=0.5)
    assert runs["y"].tolist() == runs["seen"].tolist() == [[1, 0.5, 0.25], [2, 1, 0.5]]
    for name in "m.tex", "m.c":
        cbd.export(m.diagram(), tmp_path / name)
    py.gvDraw(nested(), tmp_path / "m.svg")
    assert "half" in (tmp_path / "m.svg").read_text("utf-8")


def test_a_diagram_steps_copies_of_python_blocks():
    m = highest()
    d = m.diagram()
    for _ in range(2):
        assert np.array_equal(cbd.simulate(d, 4)["y"], [1, 3, 3, 5])
    assert m.getBlockByName("top").best == -math.inf


PROGRAM = """
from cbd.pycbd import *

class Inner(CBD):
    def __init__(self, name, gain):
        super().__init__(name, [], ["OUT1"])
        self.addBlock(TimeBlock("t"))
        self.addBlock(GainBlock("gain", gain))
        self.addConnection("t", "gain")
        self.addConnection("gain", "OUT1")

class Outer(CBD):
    def __init__(self, block_name):
        super().__init__(block_name, [], ["y"])
        self.addBlock(Inner("inner", 111))
        self.addConnection("inner", "y")
"""


def test_the_commands_take_such_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("m.py").write_text(PROGRAM)
    assert cli.main(["run", "m.py", "--steps", "3"]) == 0
    assert "222" in capsys.readouterr().out
    assert cli.main(["run", "m.py", "--diagram", "Inner"]) == 1
    assert "missing a required argument: 'gain'" in capsys.readouterr().err
    assert cli.main(["mark", "m.py", "m.py", "--run-code", "--forbid", "Gain"]) == 0
    assert "1 forbidden" in capsys.readouterr().out
