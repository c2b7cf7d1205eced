"""A trained network controls a tank. Its recall diagram is a block like any other.

From an experiment, it learns the tank's inverse: the inflow that makes a level rise at a given
rate. Asking it for a rate of (wanted - level) makes the nonlinear tank follow like a simple lag.
"""

import numpy as np
from matplotlib.figure import Figure

import cbd
from cbd.models import RBFRegressor


def rise(level, inflow):
    return inflow - cbd.sqrt(level)  # Torricelli's law


experiment = cbd.Diagram("experiment")
level = experiment.output("level", experiment.integrator("level", initial=1))
level.derivative = experiment.output("rise", rise(level, experiment.input("inflow")))
inflows = np.random.default_rng(0).uniform(0.2, 2.2, 200).repeat(5)
data = cbd.simulate(experiment, dt=0.4, inputs={"inflow": inflows})
network = RBFRegressor(random_state=0).fit(np.column_stack([data["level"], data["rise"]]), inflows)

d = cbd.Diagram("a network controls a tank")
level = d.output("level", d.integrator("level", initial=1))
wanted = d.output("wanted", 2 - 0.6 * cbd.step(d, at=6))
inflow = network.recall_diagram_(cbd.stack([level, wanted - level]))[0]
level.derivative = rise(level, d.output("inflow", inflow))
d.output("simple lag", 1 + cbd.transfer_function(wanted - 1, [1], [1, 1]))

trace = cbd.simulate(d, until=12, dt=0.02)
gap = abs(trace["level"] - trace["simple lag"]).max()
print(f"The largest gap from the level to a simple lag's: {gap:.4f}")

figure = Figure((8, 3.5), dpi=150, layout="constrained")
axes = figure.subplots()
for name, style in {"wanted": "k:", "inflow": "C1", "level": "C0", "simple lag": "k--"}.items():
    axes.plot(trace.time, trace[name], style, label=name)
axes.set(title="An RBF network controls a tank", xlabel="time")
axes.legend()
figure.savefig("neural_controller.png")
print("Saved neural_controller.png.")
