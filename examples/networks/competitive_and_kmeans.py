"""A competitive layer, which moves one unit for each sample, ends where k-means does."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from cbd.models import Competitive

x, _ = make_blobs(1000, centers=[[0, 0], [5, 1], [1, 5], [6, 6]], random_state=0)
start = np.array([[2.5, 2.5], [3.5, 2.5], [2.5, 3.5], [3.5, 3.5]])
kmeans = KMeans(4, init=start, tol=0).fit(x)

layer = Competitive(
    n_units=4,
    initial_weights=start,
    learning_rate=0.1,
    final_learning_rate=0.001,
    decay_steps=10 * len(x),
)
# Ten passes over the data, twenty samples at a time, to see the units move.
path = [start]
for _ in range(10):
    for part in np.split(x, 50):
        layer.partial_fit(part)
        path.append(layer.weights_)

gap = np.linalg.norm(layer.weights_ - kmeans.cluster_centers_, axis=1).max()
same = np.mean(layer.predict(x) == kmeans.labels_)
print(f"The largest gap from a unit to its mean, where a cluster's spread is 1: {gap:.4f}")
print(f"The fraction of samples in the same cluster: {same:.3f}")

figure = Figure((6, 6), dpi=150, layout="constrained")
axes = figure.subplots()
axes.scatter(*x.T, 8, [f"C{winner}" for winner in layer.predict(x)], alpha=0.4, linewidths=0)
[line, *_] = axes.plot(*np.transpose(path, (2, 0, 1)), "k", linewidth=0.8)
[units] = axes.plot(*layer.weights_.T, "ko", markerfacecolor="white", markersize=11)
[means] = axes.plot(*kmeans.cluster_centers_.T, "r+", markersize=9)
axes.legend([line, units, means], ["a unit's path", "its end", "k-means"])
axes.set(title="Competitive learning and k-means", aspect="equal")
figure.savefig("competitive_and_kmeans.png")
print("Saved competitive_and_kmeans.png.")
