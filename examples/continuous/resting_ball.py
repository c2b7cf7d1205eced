"""A bouncing ball comes to rest, after infinitely many bounces in a finite time.

Each flight is shorter than the last by the restitution e, so the flights sum as a geometric series:
a ball that first lands at T is at rest from T (1 + e) / (1 - e) on. An event alone cannot get past
that time, which is Zeno behaviour. `cbd.motion` lays the ball down once a rebound is negligible.
"""

import numpy as np
from matplotlib.figure import Figure

import cbd

GRAVITY = 9.81
HEIGHT = 2
RESTITUTION = 0.8

d = cbd.Diagram("resting ball")
gravity = d.constant(-GRAVITY, "gravity")
height, speed = cbd.motion(gravity, position=HEIGHT, low=0, restitution=RESTITUTION)
d.output("height", height)
d.output("speed", speed)

trace = cbd.simulate(d, until=7, dt=0.002)

fall = np.sqrt(2 * HEIGHT / GRAVITY)
rest = fall * (1 + RESTITUTION) / (1 - RESTITUTION)
print(f"It first lands at {trace.events[0].time:.7f} s. Closed form: {fall:.7f}")
print(f"It comes to rest at {trace.events[-1].time:.7f} s. Closed form: {rest:.7f}")
print(f"After {len(trace.events)} impacts, its height is {trace['height'][-1]:g}.")

figure = Figure((8, 3.5), dpi=150, layout="constrained")
axes = figure.subplots()
axes.plot(trace.time, trace["height"], label="simulated")
axes.axvline(rest, color="black", linestyle=":", label="at rest, by the closed form")
axes.set(title=f"A ball that keeps {RESTITUTION:.0%} of its speed")
axes.set(xlabel="time (s)", ylabel="height (m)")
axes.legend(loc="upper center")
figure.savefig("resting_ball.png")
print("Saved resting_ball.png.")
