"""Load the drawing pid.drawio, and sweep one of its parameters."""

from pathlib import Path

from matplotlib.figure import Figure

import cbd

d = cbd.load(Path(__file__).with_name("pid.drawio"))
runs = cbd.sweep(d, {"Ki": [0, 1, 2, 5]}, until=10, dt=0.01)

ax = Figure(figsize=(7, 4), layout="constrained").subplots()
for ki, speed in zip(runs.parameters["Ki"], runs["speed"], strict=True):
    ax.plot(runs.time, speed, label=f"Ki = {ki:g}")
    print(f"Last speed with Ki = {ki:g}: {speed[-1]:.4f}")
ax.axhline(1, color="k", linestyle="--", linewidth=1, label="goal")
ax.set(title="Only integral action reaches the goal", xlabel="time", ylabel="speed")
ax.legend()
ax.figure.savefig("pid.png", dpi=150)
