"""scikit-learn estimators. They choose starting weights, feed the diagrams and read them.

No learning rule is written here. This is all that `Perceptron().fit(X, y)` does, in short::

    d = perceptron.training(starting_weights, starting_bias)
    learned = cbd.simulate(d, inputs={"x": X, "t": targets}).final  # one step a sample

`predict` then simulates `perceptron.recall(learned["W"], learned["b"])`.

Start with `base`, which lists the steps of a fit. `targets` turns y into the input t, and `batches`
turns samples into steps. `checks` tests the settings, and `replay` repeats a fit for a web page.
Each other file holds one family of networks.
"""

from cbd.models.estimators.linear import (
    AdalineClassifier,
    AdalineRegressor,
    HebbClassifier,
    Perceptron,
)
from cbd.models.estimators.lvq import LVQ
from cbd.models.estimators.memories import AutoAssociator, HeteroAssociator, Hopfield
from cbd.models.estimators.mlp import MLPClassifier, MLPRegressor
from cbd.models.estimators.prototypes import Competitive
from cbd.models.estimators.rbf import RBFClassifier, RBFRegressor
from cbd.models.estimators.som import SOM
from cbd.models.estimators.stars import Instar, Outstar

__all__ = [
    "LVQ", "SOM", "AdalineClassifier", "AdalineRegressor", "AutoAssociator", "Competitive",
    "HebbClassifier", "HeteroAssociator", "Hopfield", "Instar", "MLPClassifier", "MLPRegressor",
    "Outstar", "Perceptron", "RBFClassifier", "RBFRegressor",
]  # fmt: skip
