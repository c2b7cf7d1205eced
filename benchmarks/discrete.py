"""W3: 100 stages of x[k+1] = 0.5 (x[k] + u[k]) in scalar blocks, for 1,000 steps."""

from collections.abc import Callable
from math import isclose

from harness import compare

import cbd

STAGES, STEPS, CHECKED = 100, 1000, 200


def ours() -> Callable[[], float]:
    d = cbd.Diagram("stages")
    u = d.constant(1)
    for stage in range(STAGES):
        x = d.delay(f"x{stage}", initial=0)
        x.next = 0.5 * (x + u)
        u = x
    d.output("y", u)
    return lambda: cbd.simulate(d, steps=STEPS)["y"][CHECKED]


def jaxonomy() -> Callable[[], float]:
    import jaxonomy as jx
    from jaxonomy import library

    jx.logging.set_log_level("WARNING")
    builder = jx.DiagramBuilder()
    u = builder.add(library.Constant(1.0))
    for _ in range(STAGES):
        total, half = builder.add(library.Adder(2)), builder.add(library.Gain(0.5))
        x = builder.add(library.UnitDelay(1.0, 0.0))
        for source, target, port in [(u, total, 0), (x, total, 1), (total, half, 0), (half, x, 0)]:
            builder.connect(source.output_ports[0], target.input_ports[port])
        u = x
    system = builder.build()
    arguments = system, system.create_context(), (0.0, float(STEPS))
    options, signals = jx.SimulatorOptions(buffer_length=STEPS + 100), {"y": u.output_ports[0]}

    def run() -> float:
        results = jx.simulate(*arguments, options=options, recorded_signals=signals)
        return results.outputs["y"][CHECKED + 1]  # it logs each tick before the update

    return run


def bdsim() -> Callable[[], float]:
    import bdsim
    import numpy as np

    quiet = {"banner": False, "sysargs": False, "graphics": False, "progress": False}
    simulator = bdsim.BDSim(quiet=True, toolboxes=False, **quiet)
    model = simulator.blockdiagram()
    clock, u = model.clock(1.0, "s"), model.CONSTANT(1.0)
    for _ in range(STAGES):
        total, half, x = model.SUM("++"), model.GAIN(0.5), model.LTI_SISO_S(clock, [1], [1, 0])
        for source, target in [(u, total[0]), (x, total[1]), (total, half), (half, x)]:
            model.connect(source, target)
        u = x
    model.compile()

    def run() -> float:
        results = simulator.run(model, STEPS, watch=[u], check=False)
        return np.ravel(results.y)[np.searchsorted(results.t, CHECKED + 1)]

    return run


def main() -> bool:
    peers = {"jaxonomy": jaxonomy(), "bdsim": bdsim()}
    return compare("W3, 100 delays", ours(), peers, isclose, target=100)


if __name__ == "__main__":
    raise SystemExit(not main())
