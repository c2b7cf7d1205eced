"""scikit-learn estimators. They choose starting weights, feed the diagrams and read them."""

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
