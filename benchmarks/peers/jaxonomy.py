"""Jaxonomy reuses its compiled code for an identical call, and sweeps with `vmap`."""

import jaxonomy as jx
import numpy as np
from jaxonomy.library import Adder, Constant, Gain, Integrator, Product, UnitDelay
from jaxonomy.simulation import FastRestartSimulator

jx.logging.set_log_level("WARNING")


class Model:
    def __init__(self):
        self.builder = jx.DiagramBuilder()

    def __call__(self, block, *sources):
        return self.wire(self.builder.add(block), *sources)

    def wire(self, block, *sources):
        for source, port in zip(sources, block.input_ports, strict=False):
            self.builder.connect(source.output_ports[0], port)
        return block

    def sum(self, signs, *sources):
        return self(Adder(len(signs), operators=signs), *sources)

    def timed(self, y, until, options, row=-1):
        system = self.builder.build()
        arguments = system, system.create_context(), (0.0, until)
        settings = {"options": options, "recorded_signals": {"y": y.output_ports[0]}}
        return lambda: jx.simulate(*arguments, **settings).outputs["y"][row]


def rk4(dt, **more):
    rows = round(10.3 / dt)
    return jx.SimulatorOptions(
        ode_solver_method="rk4", max_minor_step_size=dt, buffer_length=rows, **more
    )


def w1():
    m = Model()
    x = m(Integrator(1.0))
    m.wire(x, m(Integrator(0.0), m(Gain(-1.0), x)))
    return m.timed(x, 10.0, rk4(1e-3))


def w2():
    m = Model()
    x, y, z = (m(Integrator(1.0)) for _ in "xyz")
    m.wire(x, m(Gain(10.0), m.sum("+-", y, x)))
    m.wire(y, m.sum("+-", m(Product(2), x, m.sum("+-", m(Constant(28.0)), z)), y))
    m.wire(z, m.sum("+-", m(Product(2), x, y), m(Gain(8 / 3), z)))
    return m.timed(x, 10.0, rk4(1e-3))


def w3():
    m = Model()
    u = m(Constant(1.0))
    for _ in range(100):
        x = m(UnitDelay(1.0, 0.0))
        u = m.wire(x, m(Gain(0.5), m.sum("++", u, x)))
    # It logs each tick before the update.
    return m.timed(u, 1000.0, jx.SimulatorOptions(buffer_length=1100), row=201)


def w5(gains):
    m = Model()
    y, v, area, lag = (m(Integrator(0.0)) for _ in range(4))
    error = m.sum("+-", m(Constant(1.0)), y)
    change = m.sum("+-", error, lag)
    push = m.sum("+++--", m(Gain(1.0, name="kp"), error), area, change, v, y)
    for state, slope in [(y, v), (v, push), (area, error), (lag, m(Gain(10.0), change))]:
        m.wire(state, slope)
    options, signals = rk4(5e-3, max_major_steps=10), {"y": y.output_ports[0]}
    simulator = FastRestartSimulator(
        m.builder.build(), (0.0, 10.0), options=options, recorded_signals=signals
    )
    return lambda: np.asarray(simulator.run_batch({"kp.gain": gains}).outputs["y"])[:, -1]
