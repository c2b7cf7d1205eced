"""Widrow's noise canceller: an Adaline learns the hum in a recording, and what is left is signal.

The Adaline sees only the mains, now and a step ago. From those it can predict the hum, whatever
its size and phase, but not the signal. So its error, t - y, becomes the signal.
"""

import numpy as np
from matplotlib.figure import Figure

import cbd
from cbd.models import adaline

d = cbd.Diagram("noise canceller")
phase = 2 * np.pi * 50 * d.time
mains = cbd.sin(phase).named("mains")
signal = d.output("signal", 0.3 * cbd.sin(2 * np.pi * 3 * d.time))
recording = d.output("recording", signal + 1.2 * cbd.sin(phase + 2))

taps = cbd.stack([mains, cbd.delay(mains)])
unit = adaline.training(weights=[[0, 0]], bias=[0])
d.add("Adaline", unit, taps, recording[None], rate=0.004)
d.output("cleaned", d["Adaline/t - y"][0])

trace = cbd.simulate(d, until=10, dt=0.004)
late = trace.time > 9
for name in ("recording", "cleaned"):
    noise = (trace[name] - trace["signal"])[late].std()
    print(f"RMS noise in the last second, {name}: {noise:.3f}")

figure = Figure((9, 3.5), dpi=150, layout="constrained")
axes = figure.subplots()
axes.plot(trace.time, trace["recording"], "0.85", linewidth=0.5, label="recording")
axes.plot(trace.time, trace["cleaned"], linewidth=0.6, label="cleaned, t - y")
axes.set(title="An Adaline cancels the hum as it learns", xlabel="time (s)", xlim=(0, 10))
axes.legend(loc="upper right")
figure.savefig("noise_canceller.png")
print("Saved noise_canceller.png.")
