"""The Grossberg network normalises a pattern, picks the unit that matches it, and learns it.

Two patterns are shown in turn, each first dim and then bright. Layer 1 gives nearly the same for
both. Each unit of layer 2 answers to one pattern, and its weights move toward it. The loser is
not quite silent while the input is on, so it learns a little too.
"""

from matplotlib.figure import Figure

import cbd
from cbd.models import grossberg

PATTERNS = [[8, 2], [2, 8], [40, 10], [10, 40]]
START = [[0.6, 0.4], [0.4, 0.6]]

d = grossberg.training(START)
cbd.draw(d, "grossberg_network.svg")

# Layer 2 keeps its winner on, so each pattern gets a run of its own. Only the weights carry over.
weights = START
runs = []
for p in PATTERNS:
    run = cbd.simulate(d, until=1, dt=0.005, inputs={"p": p}, initial={"W": weights}, record="W")
    weights = run.final["W"]
    runs.append(run)
    print(f"For {p}, layer 1 settles at {run['n'][-1].round(3)}. Winner: {run['m'][-1].argmax()}")
print(f"The weights end at {weights.round(2).tolist()}.")

figure = Figure((9, 6), dpi=150, layout="constrained")
panels = figure.subplots(3, len(runs), sharex=True, sharey=True)
for column, (p, run) in enumerate(zip(PATTERNS, runs, strict=True)):
    panels[0, column].set_title(f"p = {p}")
    panels[0, column].plot(run.time, run["n"], label=["unit 0", "unit 1"])
    panels[1, column].plot(run.time, run["m"])
    for unit in range(2):
        panels[2, column].plot(run.time, run["W"][:, unit, 0], f"C{unit}-")
        panels[2, column].plot(run.time, run["W"][:, unit, 1], f"C{unit}--")
    panels[2, column].set_xlabel("time")
labels = ["layer 1: n", "layer 2: m", "W[:, 0], and dashed W[:, 1]"]
for axes, label in zip(panels[:, 0], labels, strict=True):
    axes.set_ylabel(label)
panels[0, 0].legend(loc="center right")
figure.savefig("grossberg_network.png")
print("Saved grossberg_network.png and grossberg_network.svg.")
