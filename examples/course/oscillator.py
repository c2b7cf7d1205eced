"""x'' = -x from integrators and from derivators, and how its error shrinks with dt."""

import numpy as np
from matplotlib.figure import Figure

import cbd

integrators = cbd.Diagram("integrators", method="euler")
x = integrators.integrator("x", initial=0)
v = integrators.integrator("v", initial=1)
x.derivative = v
v.derivative = -x

derivators = cbd.Diagram("derivators", method="euler")
x = derivators.unknown("x")  # a derivator passes its input straight on, so this is a loop
x.equals = -cbd.derivator(cbd.derivator(x, initial=1), initial=0)

figure = Figure(figsize=(11, 4), layout="constrained")
left, right = figure.subplots(1, 2, width_ratios=[3, 2])
steps = [0.1, 0.03, 0.01, 0.003, 0.001]
for d in integrators, derivators:
    d.output("x", d["x"])
    d.output("error", cbd.integral(abs(d["x"] - cbd.sin(d.time))))
    traces = [cbd.simulate(d, until=30, dt=dt) for dt in steps]
    errors = [trace["error"][-1] for trace in traces]
    left.plot(traces[0].time, traces[0]["x"], label=d.name)
    right.loglog(steps, errors, "o-", label=d.name)
    order = np.log10(errors[-3] / errors[-1])  # a tenth of dt divides the error by 10 ** order
    print(f"Order of convergence, {d.name}: {order:.3f}")

left.plot(traces[0].time, np.sin(traces[0].time), "k--", linewidth=1, label="sin t")
left.set(title="x'' = -x, with dt = 0.1", xlabel="time", ylabel="x")
right.set(title="The error is of first order", xlabel="dt", ylabel="∫ |x - sin t| dt, to t = 30")
for ax in left, right:
    ax.legend()
    ax.grid(alpha=0.3)
figure.savefig("oscillator.png", dpi=150)
