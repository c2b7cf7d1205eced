"""Stick-slip: a block that is dragged by a spring moves in jerks.

The spring's far end moves at a steady speed. The block sticks until the spring beats the static
friction, slips against the smaller kinetic friction, overshoots, and sticks again.

While it slips it is a harmonic oscillator, so the cycle has a closed form. With w = sqrt(k / m) and
the drop in friction f, it sticks for 2 f / (k V) and slips for 2 (pi - arctan(f w / (k V))) / w.
"""

import numpy as np
from matplotlib.figure import Figure

import cbd

MASS = 2
STIFFNESS = 50
PULL = 0.1  # the speed of the spring's far end
STATIC = 10
KINETIC = 6

d = cbd.Diagram("stick-slip")
position = d.integrator("position")
speed = d.integrator("speed")
slipping = d.mode("slipping", initial=0)
spring = (STIFFNESS * (PULL * d.time - position)).named("spring")
position.derivative = speed
speed.derivative = slipping * (spring - KINETIC) / MASS
d.event("slip", spring - STATIC, "rising", reset={slipping: 1})
d.event("stick", speed, "falling", reset={slipping: 0, speed: 0})
d.output("position", position)
d.output("spring", spring)

trace = cbd.simulate(d, until=10, dt=0.005)
first_slip, first_stick, second_slip = (event.time for event in trace.events[:3])

w = np.sqrt(STIFFNESS / MASS)
half_stick = (STATIC - KINETIC) / (STIFFNESS * PULL)
slip = 2 * (np.pi - np.arctan(w * half_stick)) / w
print(f"It breaks away at {first_slip:.8f} s. Closed form: {STATIC / (STIFFNESS * PULL):.8f}")
print(f"It slips for {first_stick - first_slip:.8f} s. Closed form: {slip:.8f}")
print(f"It sticks for {second_slip - first_stick:.8f} s. Closed form: {2 * half_stick:.8f}")

figure = Figure((8, 5), dpi=150, layout="constrained")
upper, lower = figure.subplots(2, sharex=True)
upper.plot(trace.time, trace["position"], label="block")
upper.plot(trace.time, PULL * trace.time, "k:", label="far end of the spring")
upper.set(title="A block dragged by a spring", ylabel="position (m)")
upper.legend()
lower.plot(trace.time, trace["spring"], label="spring")
lower.axhline(STATIC, color="C3", linestyle="--", label="static friction")
lower.axhline(KINETIC, color="C2", linestyle="--", label="kinetic friction")
lower.set(xlabel="time (s)", ylabel="force (N)", ylim=(-2.5, 11))
lower.legend(ncols=3, loc="lower right")
figure.savefig("stick_slip.png")
print("Saved stick_slip.png.")
