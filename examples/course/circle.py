"""The circle test: x' = y and y' = -x trace a circle.

Euler's explicit method spirals out from it, and his implicit method spirals in.
"""

import numpy as np
from matplotlib.figure import Figure

import cbd

explicit = cbd.Diagram("explicit")
x = explicit.delay("x", initial=0)
y = explicit.delay("y", initial=1)
h = explicit.dt
x.next = x + h * y
y.next = y - h * x

# The new values depend on each other: an algebraic loop, which is linear and so solved exactly.
implicit = cbd.Diagram("implicit")
x = implicit.delay("x", initial=0)
y = implicit.delay("y", initial=1)
h = implicit.dt
new_x = implicit.unknown("new x")
new_y = implicit.unknown("new y")
new_x.equals = x + h * new_y
new_y.equals = y - h * new_x
x.next = new_x
y.next = new_y

ax = Figure(figsize=(6, 6), layout="constrained").subplots()
for d in explicit, implicit:
    trace = cbd.simulate(d, until=20, dt=0.1, record=["x", "y"])
    ax.plot(trace["x"], trace["y"], ".-", markersize=4, linewidth=1, label=d.name)
    print(f"Radius after 200 steps, {d.name}: {np.hypot(trace['x'], trace['y'])[-1]:.6f}")
ax.plot(np.sin(trace.time[:64]), np.cos(trace.time[:64]), "k--", linewidth=1, label="exact")
ax.set(title="The circle test from (0, 1), with dt = 0.1", xlabel="x", ylabel="y", aspect="equal")
ax.legend()
ax.figure.savefig("circle.png", dpi=150)
