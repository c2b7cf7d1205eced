"""The view of a fitted estimator, or of a pipeline that ends in one."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from cbd import Array
from cbd.models.parts import coding_of, unmasked
from cbd.models.plots.view import View


def view_of(network: Any, X: Any = None, y: Any = None, names: Any = None) -> View:
    """What the plots need to know of a network and some rows. A View is returned as it is."""
    if isinstance(network, View):
        return network
    *steps, last = steps_of(network)
    # A TransformedTargetRegressor answers for the network inside it.
    net = steps_of(last.regressor_)[-1] if hasattr(last, "regressor_") else last
    if not hasattr(type(net), "recall_diagram_"):
        raise TypeError(f"expected a network from cbd.models, not {type(net).__name__}.")
    net.recall_diagram_  # noqa: B018  # an estimator that is not fitted says so
    task = task_of(net)
    prototypes = prototypes_of(last)

    # The plots are in the units of X. If prototypes cannot be taken all the way back there, or
    # X holds words, they are in the units of the earliest step that can be undone.
    points = np.zeros((1, last.n_features_in_)) if prototypes is None else prototypes
    cut, undone = undo(steps, points)
    if prototypes is None and X is not None and is_numeric(X):
        cut = 0
    later = [*steps[cut:], last]
    classes = list(net.classes_) if task == "classification" else []
    predict = partial(answers, later, classes)

    if X is None:
        x = np.empty((0, undone.shape[1]))
        answered = np.empty((0, 1))
    else:
        x = numbers(transformed(steps[:cut], unmasked("X", X)))
        answered = encoded(network.predict(X), classes)  # it also checks the columns of X
    if task == "clustering" and names is None and are_names(y):
        names = y
        y = None
    t, classes = targets_of(y, answered, classes, task)
    if names is not None and len(names) != len(x):
        raise ValueError(f"there are {len(names)} names for {len(x)} rows.")

    view = View(
        network=re.sub("classifier|regressor", "", type(net).__name__.lower()),
        task=task,
        features=feature_names([*steps, last], cut, x.shape[1]),
        targets=target_names(y, answered.shape[1]),
        classes=[str(label) for label in classes],
        predict=predict,
        x=x,
        y=answered,
        t=t,
        names=None if names is None else [str(name) for name in names],
        errors=net.errors_,
        validation_errors=getattr(net, "validation_errors_", None) or [],
        prototypes=None if prototypes is None else undone,
    )
    if hasattr(net, "prototype_classes_"):
        view.prototype_classes = encoded(net.prototype_classes_, classes)[:, 0]
    if hasattr(net, "grid_"):
        view.grid = net.grid_
        view.heights = net.u_matrix()
    return view


def steps_of(network: Any) -> list[Any]:
    """The transformers, and last the network."""
    network = getattr(network, "best_estimator_", network)
    if hasattr(network, "steps"):
        used = [step for _, step in network.steps if step not in (None, "passthrough")]
        return list(chain.from_iterable(map(steps_of, used)))  # pipelines may be nested
    return [network]


def task_of(net: Any) -> str:
    """Whether the network answers with clusters, classes, patterns or values."""
    if hasattr(net, "quantisation_error"):
        return "clustering"
    if hasattr(net, "patterns_"):
        recalled = net.predict(named(net, net.patterns_))
        return "regression" if coding_of(recalled) == "linear" else "patterns"
    if hasattr(net, "classes_"):
        answer = net.predict(named(net, np.zeros((1, net.n_features_in_))))
        return "classification" if answer.ndim == 1 else "patterns"
    return "regression"


def prototypes_of(net: Any) -> Array | None:
    if hasattr(net, "centres_"):
        return np.asarray(net.centres_)
    if hasattr(net, "quantisation_error") or hasattr(net, "prototype_classes_"):
        return np.asarray(net.weights_)
    return None


def undo(steps: list[Any], points: Array) -> tuple[int, Array]:
    """Take points back through as many steps as can be undone. Also return how many are left."""
    for left in range(len(steps), 0, -1):
        step = steps[left - 1]
        try:
            before = numbers(step.inverse_transform(points))
            again = numbers(step.transform(named(step, before)))
        except (AttributeError, TypeError, ValueError):  # no inverse, or one that gives words
            return left, points
        # A step that drops columns gives back zeros for them. A projection gives a true point.
        whole = before.shape == points.shape or hasattr(step, "components_")
        if not (whole and np.allclose(again, points, atol=1e-6)):
            return left, points
        points = before
    return 0, points


def is_numeric(X: Any) -> bool:
    kinds = X.dtypes if hasattr(X, "columns") else [np.asarray(X).dtype]
    return all(getattr(kind, "kind", "O") in "biuf" for kind in kinds)


def numbers(X: Any) -> Array:
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=np.float64)


def named(step: Any, x: Array) -> Any:
    """A step that was fitted on a DataFrame wants one again."""
    if not hasattr(step, "feature_names_in_"):
        return x
    import pandas

    return pandas.DataFrame(x, columns=step.feature_names_in_)


def transformed(steps: list[Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X)
    return X


def answers(steps: list[Any], classes: list[Any], x: Array) -> Array:
    """What the last steps of a pipeline predict, in the form of a View's `y`."""
    *transformers, net = steps
    return encoded(net.predict(transformed(transformers, named(steps[0], x))), classes)


def encoded(values: Any, classes: Sequence[Any]) -> Array:
    """A row for each sample: its values, or the number of its class."""
    if not classes:
        return numbers(values).reshape(len(values), -1)
    places = {label: number for number, label in enumerate(classes)}
    return np.array([[places.get(label, np.nan)] for label in np.ravel(values)], dtype=np.float64)


def are_names(y: Any) -> bool:
    """Whether the labels are words, and none repeats."""
    labels = np.asarray(y)
    return labels.ndim == 1 and labels.dtype.kind in "OU" and len(set(labels)) == len(labels)


def targets_of(y: Any, answered: Array, classes: list[Any], task: str) -> tuple[Array, list[Any]]:
    """The targets, and the classes with any that training never saw."""
    if y is None:
        return np.full(answered.shape, np.nan), classes
    if len(unmasked("y", y)) != len(answered):
        raise ValueError(f"y has {len(y)} rows, but X has {len(answered)}.")
    if task in ("classification", "clustering"):
        labels = np.ravel(y.dropna() if hasattr(y, "dropna") else y)
        present = {label for label in labels if label is not None and label == label}  # not NaN
        classes = classes + sorted(present - set(classes))
    t = encoded(y, classes)
    if t.shape != answered.shape:
        raise ValueError(f"y must have {answered.shape[1]} column(s), as the predictions do.")
    return t, classes


def feature_names(steps: list[Any], cut: int, count: int) -> list[str]:
    """The names of the columns that go into `steps[cut]`."""
    names = getattr(steps[0], "feature_names_in_", None)
    for step in steps[:cut]:
        if not hasattr(step, "get_feature_names_out"):
            names = None
            break
        # A ColumnTransformer puts its own name in front.
        names = [name.split("__", 1)[-1] for name in step.get_feature_names_out(names)]
    return [f"x{i}" for i in range(count)] if names is None else [str(name) for name in names]


def target_names(y: Any, count: int) -> list[str]:
    if hasattr(y, "columns"):
        return [str(name) for name in y.columns]
    if count == 1:
        return [str(getattr(y, "name", None) or "y")]
    return [f"y{i}" for i in range(count)]
