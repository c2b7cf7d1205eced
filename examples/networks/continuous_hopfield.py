"""Hopfield's network in continuous time: n' = -n + W a, where a is a smooth limiter of n.

Two units that excite each other have two memories, both on and both off. From any start, the
outputs run downhill to one of them.
"""

import numpy as np
from matplotlib.figure import Figure

import cbd

d = cbd.Diagram("continuous Hopfield network")
w = d.constant([[0, 1], [1, 0]], "W").as_weight()
n = d.integrator("n", initial=[0.1, 0.6])
a = d.output("a", 2 / np.pi * cbd.arctan(0.7 * np.pi * n))
n.derivative = w @ a - n

end = cbd.simulate(d, until=60)["a"][-1]
print(f"From n = (0.1, 0.6), both outputs settle at: {end.mean():.6f}")

figure = Figure((5.5, 5.5), dpi=150, layout="constrained")
axes = figure.subplots()
for angle in np.linspace(0, 2 * np.pi, 24, endpoint=False) + 0.1:
    start = 3 * np.array([np.cos(angle), np.sin(angle)])
    path = cbd.simulate(d, until=30, dt=0.05, initial={"n": start})["a"]
    axes.plot(*path.T, "C0" if path[-1, 0] > 0 else "C1", linewidth=1)
axes.plot(*np.transpose([end, -end]), "ko", label="the two memories")
axes.set(title="Paths of the outputs", xlabel="a[0]", ylabel="a[1]", aspect="equal")
figure.legend(loc="outside lower center")
figure.savefig("continuous_hopfield.png")
print("Saved continuous_hopfield.png.")
