"""Four ways to integrate g(t) = (t - 1) / (t + 1)^2 from 0 to 100, each built from Delays."""

import numpy as np
from matplotlib.figure import Figure

import cbd


@cbd.block
def total(area):
    """The sum of the areas so far. At step 0 there is none yet."""
    d = area.diagram
    before = d.delay("before", initial=0)
    now = before + cbd.where(d.tick > 0, area, 0)
    before.next = now
    return now


d = cbd.Diagram("integrators")
g = (d.time - 1) / (d.time + 1) ** 2
last = cbd.delay(g)
d.output("forward Euler", total(d.dt * last))
d.output("backward Euler", total(d.dt * g))
d.output("trapezoid", total(d.dt * (last + g) / 2))

# Simpson's rule covers two steps at once, so it adds an area at every second tick.
two_steps = d.dt * (cbd.delay(last) + 4 * last + g) / 3
d.output("Simpson", total(cbd.where(d.tick % 2 == 0, two_steps, 0)))

exact = np.log(101) + 2 / 101 - 2
steps = [0.5, 0.25, 0.1, 0.05, 0.02, 0.01]
traces = [cbd.simulate(d, until=100, dt=dt) for dt in steps]
ax = Figure(figsize=(7, 4.5), layout="constrained").subplots()
for name, style in zip(d.outputs, ["o-", "x--", "s-", "^-"], strict=True):
    errors = [abs(trace[name][-1] - exact) for trace in traces]
    order = np.log2(errors[-2] / errors[-1])  # halving dt divides the error by 2 ** order
    ax.loglog(steps, errors, style, label=f"{name}, order {order:.1f}")
    print(f"Order of convergence, {name}: {order:.3f}")
ax.set(title="The integral of (t - 1) / (t + 1)² from 0 to 100", xlabel="dt", ylabel="error")
ax.legend()
ax.grid(alpha=0.3)
ax.figure.savefig("integrators.png", dpi=150)
