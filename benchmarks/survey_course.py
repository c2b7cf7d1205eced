"""The survey's cases for course work: drawings, marking, FMUs, pyCBD, exports and pages."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
from ours import pid_loop
from programs import PID, command

import cbd
from cbd import pycbd


def chain_of_lags(count: int, method: str = "euler") -> cbd.Diagram:
    """Library blocks, each of which is a group."""
    d = cbd.Diagram("lags", method=method)
    y = d.constant(1)
    for _ in range(count):
        y = cbd.transfer_function(cbd.tanh(y), [1], [1, 1])
    d.output("y", y)
    return d


def ring(blocks: int) -> cbd.Diagram:
    """Plain blocks, with feedback across the whole diagram."""
    d = cbd.Diagram("ring", method="euler")
    x = [d.integrator(f"x{i}", initial=i % 3) for i in range(blocks // 4)]
    for i, state in enumerate(x):
        state.derivative = cbd.sin(x[i - 1] - state)
    d.output("y", x[0])
    return d


def drawing(model, size: int) -> dict:
    return {
        "write": partial(cbd.export, model(size), "d.drawio"),
        "read": partial(cbd.load, "d.drawio"),
        "cbd check": command("cbd", "check", "d.drawio"),
    }


def exports(model, size: int) -> dict:
    export = partial(cbd.export, model(size), dt=0.1)
    forms = "continuous", "discrete", "sorted"
    calls = {f"tex {form}": partial(export, "d.tex", form=form) for form in forms}
    return calls | {"c": partial(export, "d.c"), "fmu": partial(export, "d.fmu", binary=False)}


def pictures(model, size: int) -> dict:
    d = model(size)
    return {suffix: partial(cbd.draw, d, f"d.{suffix}") for suffix in ("dot", "svg", "html")}


def schedules(model, size: int) -> dict:
    d = model(size)
    order = list(cbd.schedule(d).dependencies())
    return {
        "print": lambda: str(cbd.schedule(d)),
        "open": lambda: str(cbd.schedule(d, open=True)),
        "dependencies": lambda: len(order) == len(cbd.schedule(d).dependencies()),
        "interpreter": partial(cbd.simulate, d, 10, backend="interpreter"),
    }


def mark(files: int) -> dict:
    Path("class").mkdir(exist_ok=True)
    for team in range(files):
        shutil.copy(
            PID.parent / "handed-in" / f"team-{team % 3 + 1}.drawio", f"class/{team}.drawio"
        )
    inputs = "--inputs", PID.with_name("error.csv"), "--interpolate"
    options = "--diagram", "PID", *inputs, "--dt", 0.001, "-o", "marks.csv"
    return {"cbd mark": command("cbd", "mark", PID, "class", *options)}


def input_table(rows: int) -> dict:
    times = np.cumsum(np.random.default_rng(0).integers(1, 4, rows)) / 100
    table = np.column_stack([times - times[0], np.sin(times)])
    np.savetxt("u.csv", table, delimiter=",", header="time,IN1", comments="")
    options = "--diagram", "PID", "--inputs", "u.csv", "--dt", 0.01, "-o", "y.csv"
    run = partial(command, "cbd", "run", PID, *options)
    return {"held": run(), "interpolated": run("--interpolate")}


def sweep_command(members: int) -> dict:
    cbd.save(pid_loop(), "loop.json")
    gains = "kp=" + ",".join(f"{gain:.4f}" for gain in np.linspace(0.5, 5, members))
    run = "--until", 10, "--dt", 0.01, "-o", "runs.csv"
    return {"cbd sweep": command("cbd", "sweep", "loop.json", "--vary", gains, *run)}


def fmu_in_a_loop(steps: int) -> dict:
    import fmpy

    tank = cbd.Diagram("tank")
    level = tank.output("level", tank.integrator("level"))
    level.derivative = tank.input("inflow") - 0.5 * level
    cbd.export(tank, "tank.fmu")
    d = cbd.Diagram("control", method="euler")
    level = d.output("level", d.add("plant", cbd.load("tank.fmu")))
    d.connect(cbd.pid(2 - level, kp=4, ki=3), "plant.inflow")
    alone = partial(fmpy.simulate_fmu, "tank.fmu", stop_time=steps / 100, output_interval=0.01)
    return {"cbd": partial(cbd.simulate, d, steps, dt=0.01), "FMPy, no loop": alone}


class Highest(pycbd.BaseBlock):
    def __init__(self, block_name: str) -> None:
        super().__init__(block_name, ["IN1"], ["OUT1"])
        self.best = 0

    def compute(self, curIteration: int) -> None:
        self.best = max(self.best, self.getInputSignal(curIteration, "IN1").value)
        self.appendToSignal(self.best)


def pycbd_model(stages: int, own_block: bool) -> pycbd.CBD:
    model = pycbd.CBD("chain", input_ports=[], output_ports=["y"])
    model.addBlock(pycbd.ConstantBlock("start", 1))
    last = "start"
    for i in range(stages):
        model.addBlock(pycbd.DelayBlock(f"x{i}"))
        model.addBlock(Highest(f"f{i}") if own_block else pycbd.NegatorBlock(f"f{i}"))
        model.addConnection("start", f"x{i}", input_port_name="IC")
        model.addConnection(last, f"x{i}")
        model.addConnection(f"x{i}", f"f{i}")
        last = f"f{i}"
    model.addConnection(last, "y")
    return model


def pycbd_run(stages: int, steps: int) -> dict:
    def run(own_block: bool) -> None:
        model = pycbd_model(stages, own_block)
        pycbd.Simulator(model).run(steps)
        model.getSignalHistory("y")

    return {"course blocks": partial(run, False), "own blocks": partial(run, True)}


CASES = {
    "mark": (mark, 50, "files"),
    "input-table": (input_table, 10_000, "rows"),
    "sweep-command": (sweep_command, 100, "members"),
    "fmu-in-a-loop": (fmu_in_a_loop, 10_000, "steps"),
    "pycbd-blocks": (partial(pycbd_run, steps=10), 300, "stages"),
    "pycbd-steps": (partial(pycbd_run, 5), 3000, "steps"),
}
for job in (drawing, exports, pictures, schedules):
    CASES[f"{job.__name__}-ring"] = partial(job, ring), 200, "blocks"
    CASES[f"{job.__name__}-lags"] = partial(job, chain_of_lags), 50, "library blocks"
