"""A Smith predictor takes a plant's dead time out of the feedback loop.

The plant is a lag 1 / (T s + 1) behind a dead time L. The predictor adds to the measurement what a
model says is still on its way, so the controller sees the lag alone. A PI controller with
kp = T / R and ki = 1 / R cancels that lag. From L on, the step response is 1 - exp(-(t - L) / R).
"""

import numpy as np
from matplotlib.figure import Figure

import cbd

LAG = 2  # T
DEAD_TIME = 1.5  # L
RESPONSE = 1  # R, the time constant that the closed loop is to have


def control_loop(name, predicts):
    d = cbd.Diagram(name)
    measured = d.output("y")  # a port, which is connected below
    error = 1 - measured
    if predicts:
        model = d.integrator("model")
        on_its_way = model - cbd.transport_delay(model, DEAD_TIME)
        error = error - on_its_way.named("on its way")
    u = cbd.pid(error, kp=LAG / RESPONSE, ki=1 / RESPONSE).named("u")
    if predicts:
        model.derivative = (u - model) / LAG
    with d.group("plant"):
        y = cbd.transfer_function(cbd.transport_delay(u, DEAD_TIME), [1], [LAG, 1])
    d.connect(y, "y")
    return d


d = control_loop("Smith predictor", predicts=True)
trace = cbd.simulate(d, until=20, dt=0.02)
plain = cbd.simulate(control_loop("PI alone", predicts=False), until=20, dt=0.02)

exact = 1 - np.exp(-np.maximum(trace.time - DEAD_TIME, 0) / RESPONSE)
for row in (125, 250):
    print(f"At {trace.time[row]:g} s, y is {trace['y'][row]:.7f}. Closed form: {exact[row]:.7f}")
print(f"The largest gap from the closed form: {abs(trace['y'] - exact).max():.1e}")
print(f"Without the predictor, the same controller overshoots by {plain['y'].max() - 1:.0%}.")

figure = Figure((8, 4), dpi=150, layout="constrained")
axes = figure.subplots()
axes.plot(plain.time, plain["y"], "C3", label="PI alone")
axes.plot(trace.time, trace["y"], "C0", label="PI with the predictor")
axes.plot(trace.time[::25], exact[::25], "k.", label="closed form")
axes.set(title=f"Step responses with a dead time of {DEAD_TIME} s", xlabel="time (s)", ylabel="y")
figure.legend(loc="outside lower center", ncols=3)
figure.savefig("smith_predictor.png")
print("Saved smith_predictor.png.")
