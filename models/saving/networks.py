"""The networks by name, as commands and model files know them. No estimator is loaded."""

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

NETWORK_OF = {name: network for network, tasks in ESTIMATORS.items() for name in tasks.values()}
NETWORK_OF |= {"AutoAssociator": "autoassociator", "Hopfield": "hopfield"}
