"""An MLP that is taught only labels comes to give Bayes' posterior probabilities."""

import numpy as np
from matplotlib.figure import Figure

from cbd.models import MLPClassifier

# Three classes, each a normal distribution on a line.
PRIORS = np.array([0.3, 0.5, 0.2])
MEANS = np.array([-1.5, 0, 1.5])
SPREADS = np.array([0.8, 0.7, 0.8])
random = np.random.default_rng(0)


def draw(samples):
    """Random points, and the class of each."""
    labels = random.choice(3, samples, p=PRIORS)
    return random.normal(MEANS[labels], SPREADS[labels])[:, None], labels


def posteriors(x):
    """The probability of each class at each point, by Bayes' rule."""
    joint = PRIORS * np.exp(-(((x - MEANS) / SPREADS) ** 2) / 2) / SPREADS
    return joint / joint.sum(axis=1, keepdims=True)


figure = Figure((11, 3.5), dpi=150, layout="constrained")
line = np.linspace(-3, 3, 300)[:, None]
unseen, _ = draw(10_000)
for axes, samples in zip(figure.subplots(1, 3, sharey=True), [100, 1000, 30_000], strict=True):
    mlp = MLPClassifier(
        hidden_layer_sizes=8,
        activation="tanh",
        epochs=300,
        batch_size=samples // 10,
        random_state=0,
    ).fit(*draw(samples))
    gap = abs(mlp.predict_proba(unseen) - posteriors(unseen)).mean()
    print(f"Mean gap between output and posterior, from {samples:,} samples: {gap:.4f}")

    outputs = axes.plot(line, mlp.predict_proba(line))
    exact = axes.plot(line, posteriors(line), "k--", linewidth=0.8)
    axes.set(title=f"{samples:,} samples", xlabel="x", ylabel="probability")
    axes.label_outer()
names = ["output 1", "output 2", "output 3", "Bayes"]
figure.legend([*outputs, exact[0]], names, loc="outside right center", frameon=False)
figure.savefig("mlp_and_bayes.png")
print("Saved mlp_and_bayes.png.")
