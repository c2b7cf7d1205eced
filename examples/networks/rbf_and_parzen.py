"""An RBF network with a unit on every sample is a Parzen window classifier.

Parzen's rule adds up each class's Gaussians and takes the larger sum. So does the network, if a
unit's weight is its sample's target, -1 or +1. Trained weights give nearly the same border.
"""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons
from sklearn.neighbors import KernelDensity

import cbd
from cbd.models import RBFClassifier, rbf

SIGMA = 0.3
x, labels = make_moons(200, noise=0.25, random_state=0)
unseen, _ = make_moons(5000, noise=0.25, random_state=1)


def parzen(points):
    """The second class's density minus the first's. The classes are equally large."""
    windows = (KernelDensity(bandwidth=SIGMA).fit(x[labels == label]) for label in (0, 1))
    first, second = (np.exp(window.score_samples(points)) for window in windows)
    return second - first


def untrained(points):
    """The output of a network whose weights are the targets, scaled."""
    weights = (2 * labels - 1) / (len(x) / 2 * 2 * np.pi * SIGMA**2)  # each density sums to 1
    return cbd.simulate(rbf.recall(x, SIGMA, [weights], [0]), inputs={"x": points})["y"][:, 0]


trained = RBFClassifier(centres=x, sigma=SIGMA, ridge=10, bias=False).fit(x, labels)
gap = abs(untrained(unseen) - parzen(unseen)).max()
same = np.mean(trained.predict(unseen) == (parzen(unseen) >= 0))
print(f"With the targets as weights, the largest gap from Parzen's estimate: {gap:.1e}")
print(f"With trained weights, the fraction of new points in Parzen's class: {same:.3f}")

figure = Figure((11, 3.2), dpi=150, layout="constrained")
grid = np.mgrid[-1.7:2.7:100j, -1.3:1.8:100j]
rules = {
    "Parzen windows": parzen,
    "RBF, targets as weights": untrained,
    "RBF, trained weights": trained.decision_function,
}
for axes, (title, rule) in zip(figure.subplots(1, 3), rules.items(), strict=True):
    y = rule(grid.reshape(2, -1).T).reshape(100, 100)
    axes.contourf(*grid, y / abs(y).max(), np.linspace(-1, 1, 21), cmap="RdBu")
    axes.contour(*grid, y, [0], colors="black", linewidths=1)
    axes.scatter(*x.T, 14, np.where(labels, "C0", "C3"), edgecolors="white", linewidths=0.5)
    axes.set(title=title, aspect="equal", xticks=[], yticks=[])
figure.savefig("rbf_and_parzen.png")
print("Saved rbf_and_parzen.png.")
