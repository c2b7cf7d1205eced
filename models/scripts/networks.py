"""The networks that the scripts know. Estimators are only named, so that none is loaded."""

MEMORIES = ["autoassociator", "hopfield"]  # of pixel patterns; the others learn from tables


def by_task(classifier: str, regressor: str | None = None) -> dict[str, str]:
    tasks = {"classification": classifier, "patterns": classifier}
    return tasks | {"regression": regressor} if regressor else tasks


ESTIMATORS = {
    "heteroassociator": by_task("HeteroAssociator", "HeteroAssociator"),
    "hebb": by_task("HebbClassifier"),
    "perceptron": by_task("Perceptron"),
    "adaline": by_task("AdalineClassifier", "AdalineRegressor"),
    "mlp": by_task("MLPClassifier", "MLPRegressor"),
    "rbf": by_task("RBFClassifier", "RBFRegressor"),
    "competitive": {"clustering": "Competitive"},
    "som": {"clustering": "SOM"},
    "lvq": {"classification": "LVQ"},
    "instar": {"classification": "Instar"},
    "outstar": by_task("Outstar", "Outstar"),
}

# Each option sets whichever of these the estimator has.
SETTINGS = {
    "epochs": ["epochs"],
    "rate": ["learning_rate"],
    "hidden": ["hidden_layer_sizes"],
    "units": ["n_units", "n_centres", "prototypes_per_class"],
    "shape": ["shape"],
    "rule": ["rule"],
}
UNUSED = {"solve": ["epochs", "rate"], "batch": ["rate"]}  # by these rules
# No one weight decay suits both clean and noisy values, so a regression tries a few.
DECAYS = {"alpha": [1e-4, 0.03, 1], "ridge": [1e-3, 0.03, 1]}
