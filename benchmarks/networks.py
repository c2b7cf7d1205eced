"""Each network compared with its nearest peer, on shapes drawn from the seed."""

from collections.abc import Callable
from functools import partial
from math import prod

import numpy as np
from harness import Result, apart, compare, duration, measure
from scipy.sparse import csr_array
from shapes import SEED, data, drawn
from sklearn import cluster, linear_model, neural_network
from sklearn.metrics.pairwise import rbf_kernel

from cbd import models

same = partial(np.allclose, rtol=1e-6, atol=1e-8)
Range = tuple[int, int]


def one_hot(y: np.ndarray, off: float = 0) -> np.ndarray:
    return np.where(y[:, None] == np.unique(y), 1.0, off)


def falling(first: float, last: float, steps: int) -> np.ndarray:
    """The schedule of a learning rate or a radius."""
    return first / (1 + (first / last - 1) * np.arange(steps) / steps)


def fitted(model, *arrays, part: str = "weights_") -> Callable[[], np.ndarray]:
    """The call to time: it fits the model, and returns the `part` of it that is to be checked."""
    return lambda: getattr(model.fit(*arrays), part)


def minisom(x: np.ndarray, shape: list[int], radius: float):
    """A map that starts on the first samples. Its rate and radius fall to a third."""
    from minisom import MiniSom

    som = MiniSom(*shape, x.shape[1], sigma=radius, learning_rate=0.6)
    som.get_weights()[:] = x[: prod(shape)].reshape(*shape, -1)
    return som


def som(x: np.ndarray, shape: list[int], radius: float, **settings) -> models.SOM:
    start = {"shape": tuple(shape), "initial_weights": x[: prod(shape)], "shuffle": False}
    return models.SOM(radius=radius, final_radius=radius / 3, **start, **settings)


def som_online(title: str, name: str, sides: Range, epochs: int, target: float) -> Result:
    x = data(name)[0][:10_000]  # MiniSom takes a minute for each pass over all of the large set
    shape = drawn(map_rows=sides, map_columns=sides)

    def peer() -> np.ndarray:
        network = minisom(x, shape, 3)
        network.train(x, epochs * len(x))
        return network.get_weights().reshape(prod(shape), -1)

    ours = som(x, shape, 3, epochs=epochs, learning_rate=0.6, final_learning_rate=0.2)
    return compare(title, fitted(ours, x), {"MiniSom": peer}, same, target)


def som_batch(title: str, name: str, sides: Range, epochs: int, target: float) -> Result:
    x = data(name)[0]
    shape = drawn(map_rows=sides, map_columns=sides)
    places = np.indices(shape).reshape(2, -1).T
    spread = ((places[:, None] - places) ** 2).sum(2)

    def winners(w: np.ndarray, part: np.ndarray) -> np.ndarray:
        return (part @ w.T - (w**2).sum(1) / 2).argmax(1)

    def numpy() -> np.ndarray:
        w = x[: prod(shape)]
        rows = np.arange(len(x))
        for radius in falling(3, 1, epochs):
            won = np.concatenate([winners(w, x[i : i + 2000]) for i in range(0, len(x), 2000)])
            hits = csr_array((np.ones(len(x)), (won, rows)), (len(w), len(x)))
            pull = np.exp(-spread / (2 * radius**2))
            w = pull @ (hits @ x) / (pull @ hits.sum(1))[:, None]
        return w

    def peer() -> np.ndarray:
        network = minisom(x, shape, 3)
        network.train_batch_offline(x, epochs)
        return network.get_weights().reshape(prod(shape), -1)

    def as_good(*maps: np.ndarray) -> bool:
        """MiniSom's batch rule moves only part of the way, so its weights differ."""
        own, other = (np.linalg.norm(x - w[winners(w, x)], axis=1).mean() for w in maps)
        return own < 1.03 * other

    ours = fitted(som(x, shape, 3, epochs=epochs, rule="batch"), x)
    if name == "small":
        return compare(title, ours, {"MiniSom": peer}, as_good, target)
    return compare(title, ours, {"NumPy": numpy}, same, target)


def mlps(x: np.ndarray, y: np.ndarray, hidden: int, batch: int, epochs: int):
    """Ours and scikit-learn's, with the same start and settings: ReLU, and SGD with momentum."""
    shared = {"hidden_layer_sizes": hidden, "solver": "sgd", "batch_size": batch, "shuffle": False}
    peer = partial(
        neural_network.MLPClassifier,
        nesterovs_momentum=False, n_iter_no_change=epochs, random_state=0, **shared,
    )  # fmt: skip
    start = peer(learning_rate_init=1e-300).partial_fit(x[:batch], y[:batch], classes=np.unique(y))
    given = {"initial_weights": start.coefs_, "initial_bias": start.intercepts_}
    ours = models.MLPClassifier(learning_rate=0.001, epochs=epochs, **shared, **given)
    return ours, peer(learning_rate_init=0.001, max_iter=epochs)


def same_layers(own: list[np.ndarray], other: list[np.ndarray]) -> bool:
    return all(map(same, own, other))


def mlp(title: str, name: str, widths: Range, batches: Range, epochs: int, target: float) -> Result:
    x, y = data(name)
    hidden, batch = drawn(hidden=widths, batch=batches)
    ours, peer = mlps(x, y, hidden, batch, epochs)
    peers = {"scikit-learn": fitted(peer, x, y, part="coefs_")}
    return compare(title, fitted(ours, x, y), peers, same_layers, target)


def partial_fit(title: str) -> Result:
    x, y = data("small")

    def learn(model, part: str) -> list[np.ndarray]:
        model.fit(x[:10], y[:10])  # to start again; these rows hold one of each class
        for row in range(1000):
            model.partial_fit(x[row : row + 1], y[row : row + 1])
        return getattr(model, part)

    ours, peer = mlps(x, y, *drawn(hidden=(17, 50)), 1, 1)
    peers = {"scikit-learn": partial(learn, peer, "coefs_")}
    return compare(title, partial(learn, ours, "weights_"), peers, same_layers, target=10)


def perceptron(title: str) -> Result:
    x, y = data("small")
    peer = linear_model.Perceptron(shuffle=False, max_iter=50, tol=None)
    ours = fitted(models.Perceptron(shuffle=False, epochs=50), x, y)
    return compare(title, ours, {"scikit-learn": fitted(peer, x, y, part="coef_")}, same, target=2)


def lms(title: str) -> Result:
    x, y = data("small")
    t = one_hot(y, off=-1)
    peer = linear_model.SGDRegressor(
        penalty=None, learning_rate="constant", eta0=0.01, shuffle=False, max_iter=50, tol=None
    )
    ours = fitted(models.AdalineRegressor(learning_rate=0.01, shuffle=False, epochs=50), x, t)
    peers = {"scikit-learn": lambda: [peer.fit(x, column).coef_.copy() for column in t.T]}
    return compare(title, ours, peers, same, target=4)


def online(title: str, kind, start, rule, x, t, target: float | None = None, **settings) -> Result:
    """A network with a falling rate, against its `rule(w, x, t, rate)` in a loop over samples."""
    epochs = 20

    def numpy() -> np.ndarray:
        w = start.copy()
        for step, rate in enumerate(falling(0.1, 0.002, epochs * len(x)).tolist()):
            rule(w, x[step % len(x)], t[step % len(x)], rate)
        return w

    ours = kind(initial_weights=start, learning_rate=0.1, epochs=epochs, shuffle=False, **settings)
    return compare(title, fitted(ours, x, t), {"NumPy": numpy}, same, target)


def lvq(title: str) -> Result:
    def rule(w, x, t, rate):
        gaps = x - w
        winner = np.einsum("ij,ij->i", gaps, gaps).argmin()
        w[winner] += (rate if winner // each == t else -rate) * gaps[winner]

    x, y = data("small")
    [each] = drawn(prototypes_per_class=(3, 8))
    start = np.vstack([x[y == label][:each] for label in np.unique(y)])
    return online(title, models.LVQ, start, rule, x, y, target=10, prototypes_per_class=each)


def instar(title: str) -> Result:
    def rule(w, x, t, rate):
        w[t] += rate * (x - w[t])

    x, y = data("small")
    return online(title, models.Instar, np.zeros((y.max() + 1, x.shape[1])), rule, x, y)


def outstar(title: str) -> Result:
    def rule(w, x, t, rate):
        w += (t[:, None] - w) * (rate * x)

    x, y = data("small")
    return online(title, models.Outstar, np.zeros((x.shape[1], y.max() + 1)), rule, one_hot(y), x)


def competitive(title: str) -> Result:
    """The peer moves its units a batch at a time, by another rate, so errors are compared."""

    def as_good(*layers: np.ndarray) -> bool:
        own, other = (np.linalg.norm(x[:, None] - w, axis=2).min(1).mean() for w in layers)
        return own < 1.03 * other

    x = data("small")[0]
    [units] = drawn(units=(20, 80))
    ours = models.Competitive(n_units=units, initial_weights=x[:units], epochs=20, random_state=0)
    peer = cluster.MiniBatchKMeans(
        units, init=x[:units], max_iter=20, max_no_improvement=None, random_state=0
    )
    peers = {"MiniBatchKMeans": fitted(peer, x, part="cluster_centers_")}
    return compare(title, fitted(ours, x), peers, as_good, target=2)


def rbf(title: str) -> Result:
    x, y = data("small")
    [units] = drawn(centres=(50, 150))
    peer = linear_model.RidgeClassifier(1e-3)
    ours = fitted(models.RBFClassifier(centres=x[:units], sigma=2), x, y)
    peers = {"scikit-learn": lambda: peer.fit(rbf_kernel(x, x[:units], gamma=1 / 8), y).coef_}
    return compare(title, ours, peers, partial(np.allclose, atol=1e-5), target=2)


def hebb(title: str) -> Result:
    x, y = data("small")
    x = np.where(x > 0.5, 1.0, -1.0)
    peers = {"NumPy": lambda: one_hot(y, off=-1).T @ x}
    return compare(title, fitted(models.HebbClassifier(), x, y), peers, same)


def patterns() -> tuple[np.ndarray, np.ndarray]:
    """A pattern for every ten pixels, and the same with a tenth of the pixels flipped."""
    [pixels] = drawn(pixels=(700, 1300))
    random = np.random.default_rng(SEED)
    stored = random.choice([-1.0, 1.0], (pixels // 10, pixels))
    return stored, np.where(random.random(stored.shape) < 0.1, -stored, stored)


def compiling(title: str) -> Result:
    """What the first `fit` of a process adds to a warm one, for the network where that is most."""
    data("small")
    added = {kind: apart(first_fit, kind) for kind in ("Perceptron", "LVQ", "SOM", "MLPClassifier")}
    print(title, *(f"  {kind:30} {duration(added[kind])}" for kind in added), sep="\n")
    worst = max(added, key=added.get)
    return Result(
        title, f"{duration(added[worst])}, {worst}", target="150 ms", met=added[worst] <= 0.15
    )


def first_fit(kind: str) -> float:
    timing = measure(fitted(getattr(models, kind)(epochs=1), *data("small")))
    return timing.first - timing.warm


def hopfield(title: str) -> Result:
    from hopfieldkit import HopfieldNetwork

    def as_good(own: np.ndarray, other: np.ndarray) -> bool:
        """The two break ties differently."""
        return np.mean(own == stored) > np.mean(other == stored) - 0.001

    stored, probes = patterns()
    pixels = stored.shape[1]
    ours = models.Hopfield(rule="hebb", order=np.arange(pixels)).fit(stored)
    peer = HopfieldNetwork(pixels).fit(stored)
    peers = {"hopfieldkit": lambda: np.array([peer.recall(p, "sequential") for p in probes])}
    return compare(title, partial(ours.predict, probes), peers, as_good, target=10)


def associator(title: str, kind, outputs: int | None = None) -> Result:
    """Store by the pseudoinverse rule, and recall."""
    stored, probes = patterns()
    t = stored[:, :outputs]
    ours = kind(rule="pseudoinverse")
    peers = {"NumPy": lambda: np.sign(probes @ (np.linalg.pinv(stored) @ t))}
    return compare(title, lambda: ours.fit(stored, t).predict(probes), peers, same)


WORKLOADS = {
    "som-online-small": partial(som_online, name="small", sides=(12, 26), epochs=10, target=10),
    "som-online-large": partial(som_online, name="large", sides=(24, 34), epochs=1, target=6),
    "som-batch-small": partial(som_batch, name="small", sides=(12, 26), epochs=10, target=12),
    "som-batch-large": partial(som_batch, name="large", sides=(24, 34), epochs=2, target=1),
    "mlp-batch1": partial(
        mlp, name="small", widths=(17, 50), batches=(1, 1), epochs=10, target=100
    ),
    "mlp-batch32": partial(
        mlp, name="small", widths=(17, 50), batches=(24, 40), epochs=50, target=5
    ),
    "mlp-batch200": partial(
        mlp, name="small", widths=(17, 50), batches=(150, 250), epochs=100, target=2.5
    ),
    "mlp-large": partial(mlp, name="large", widths=(90, 170), batches=(24, 40), epochs=1, target=2),
    "partial-fit": partial_fit,
    "first-fit": compiling,
    "perceptron": perceptron,
    "lms": lms,
    "lvq": lvq,
    "hopfield": hopfield,
    "hebb": hebb,
    "autoassociator": partial(associator, kind=models.AutoAssociator),
    "heteroassociator": partial(associator, kind=models.HeteroAssociator, outputs=64),
    "rbf": rbf,
    "competitive": competitive,
    "instar": instar,
    "outstar": outstar,
}
