"""PathSim, with its log off. It sweeps in a loop."""

from pathsim import Connection, Simulation, blocks, solvers


class Model:
    def __init__(self):
        self.blocks, self.wires = [], []

    def __call__(self, block, *sources):
        self.blocks.append(block)
        return self.wire(block, *sources)

    def wire(self, block, *sources):
        self.wires += [Connection(source, block[port]) for port, source in enumerate(sources)]
        return block

    def less(self, a, b):
        return self(blocks.Adder("+-"), a, b)

    def timed(self, y, steps, dt, solver=solvers.RK4):
        scope = self(blocks.Scope(), y)
        simulation = Simulation(self.blocks, self.wires, dt=dt, Solver=solver, log=False)

        def run():
            simulation.run(steps * dt, reset=True)
            return scope.read()[1][0][steps]

        return run


def w1():
    m = Model()
    x = m(blocks.Integrator(1.0))
    m.wire(x, m(blocks.Integrator(0.0), m(blocks.Amplifier(-1), x)))
    return m.timed(x, 10_000, 1e-3)


def w2():
    m = Model()
    x, y, z = (m(blocks.Integrator(1.0)) for _ in "xyz")
    m.wire(x, m(blocks.Amplifier(10), m.less(y, x)))
    m.wire(y, m.less(m(blocks.Multiplier(), x, m.less(m(blocks.Constant(28)), z)), y))
    m.wire(z, m.less(m(blocks.Multiplier(), x, y), m(blocks.Amplifier(8 / 3), z)))
    return m.timed(x, 10_000, 1e-3)


def w3(steps, stage):
    """All 100 stages run. A short run watches an early one, since nothing has reached the last."""
    m = Model()
    stages = [m(blocks.Constant(1.0))]
    for _ in range(100):
        x = m(blocks.Delay(tau=1.0, sampling_period=1.0))
        stages.append(m.wire(x, m(blocks.Amplifier(0.5), m(blocks.Adder(), stages[-1], x))))
    return m.timed(stages[stage], steps, 1.0, solvers.EUF)


def w5(gains):
    m = Model()
    plant = m(blocks.TransferFunctionNumDen([1], [1, 1, 1]))
    pid = m(blocks.PID(1, 1, 0.1, f_max=10), m.less(m(blocks.Constant(1.0)), plant))
    run = m.timed(m.wire(plant, pid), 2000, 5e-3)

    def member(gain):
        pid.Kp = gain
        return run()

    return lambda: list(map(member, gains))
