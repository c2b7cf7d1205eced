"""Writing an estimator that was fitted in Python as a model file."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from cbd import DataError, models
from cbd.formats.model import Model, save_model
from cbd.formats.tables import spell
from cbd.models.parts import coding_of
from cbd.models.saving.assembly import squarest, table_model
from cbd.models.saving.networks import MEMORIES, NETWORK_OF
from cbd.models.saving.preparation import Filling, OneHot, Preparation, Scale

Names = Sequence[str] | None


def save(
    estimator: Any,
    path: str | os.PathLike[str],
    *,
    features: Names = None,
    targets: Names = None,
    classes: Names = None,
) -> None:
    """Write a fitted estimator as a model file, which run-nn and `cbd.load` open.

    Parameters
    ----------
    estimator
        One of `cbd.models`, or a Pipeline that ends in one. Before it may come StandardScaler,
        MinMaxScaler, MaxAbsScaler or RobustScaler, which become a box in the diagram.
    path
        The file to write. It is replaced whole or not at all.
    features
        The names of X's columns, by default `feature_names_in_`. With no names, run-nn takes a
        table's columns in order.
    targets
        The names of y's columns. run-nn scores a table that has them.
    classes
        A classifier's name for each of `classes_`, or a memory's for each stored pattern.

    Raises
    ------
    DataError
        If the estimator cannot be written as a diagram, or a list has the wrong length.
    """
    steps = [estimator]
    if isinstance(estimator, Pipeline):
        steps = [step for _, step in estimator.steps]
    *scalers, last = (step for step in steps if step not in (None, "passthrough"))
    network = network_of(last)
    check_is_fitted(last)
    scale = combined(scalers, last.n_features_in_)
    if features is None:
        first = scalers[0] if scalers else last
        features = getattr(first, "feature_names_in_", None)
    if features is not None:
        features = listed("features", features, last.n_features_in_)

    if network not in MEMORIES:
        model = for_tables(network, last, scale, features, targets, classes)
    elif scalers:
        raise DataError(f"{type(last).__name__} recalls pixels, so it is saved with no scaler.")
    else:
        model = for_patterns(network, last, features, classes)
    save_model(model, path)


def network_of(estimator: Any) -> str:
    for name, network in NETWORK_OF.items():
        if isinstance(estimator, getattr(models, name)):
            return network
    kind = type(estimator)
    raise DataError(
        f"{kind.__name__}, from {kind.__module__.partition('.')[0]}, is no network of cbd.models, "
        "so it has no diagram to save.",
        remedy="Save its best_estimator_." if hasattr(estimator, "best_estimator_") else "",
    )


def listed(what: str, names: Any, length: int) -> list[str]:
    """The names given for the argument `what`, as a list of text of the right length."""
    texts = [names] if isinstance(names, str) else [str(name) for name in names]
    if len(texts) != length:
        raise DataError(f"{what} has {len(texts)} names, but the estimator needs {length}.")
    return texts


def for_tables(
    network: str, estimator: Any, scale: Scale, features: Names, targets: Names, classes: Names
) -> Model:
    task, width = task_of(estimator)
    inputs = estimator.n_features_in_
    if targets is None:
        targets = ["target"] if width == 1 else [f"target {i + 1}" for i in range(width)]
    targets = listed("targets", targets, width)
    labels = list(map(label, estimator.classes_)) if task == "classification" else []
    facts = {
        "features": features or [f"column {i + 1}" for i in range(inputs)],
        "targets": targets,
        "roles": ["input"] * inputs + ["target"] * width,
        "columns": [*features, *targets] if features else None,
        "ids": [],
        "task": task,
        "classes": labels if classes is None else listed("classes", classes, len(labels)),
        "coding": "linear",
        "gaps": "ignored" if hasattr(estimator, "gaps_diagram_") else None,
    }
    if network == "heteroassociator" and not scale.changes:
        facts["coding"] = coding_of(estimator.patterns_)

    outward = None
    if task == "patterns" and is_classifier(estimator):
        off, on = estimator.classes_.astype(float)
        outward = Scale(np.full(width, (on + off) / 2), np.full(width, (on - off) / 2))
    inward = Preparation(Filling(), OneHot([0] * inputs), scale)
    return table_model(network, estimator, facts, inward, outward)


def label(value: Any) -> str:
    """A class as a table spells it."""
    return spell(value) if isinstance(value, float) else str(value)


def task_of(estimator: Any) -> tuple[str, int]:
    """What the estimator answers, and in how many columns."""
    if not hasattr(estimator, "_target_shape"):
        return "clustering", 0
    width = int(np.prod(estimator._target_shape))
    if is_classifier(estimator):
        return "patterns" if estimator._target_shape else "classification", width
    if isinstance(estimator, models.HeteroAssociator) and estimator._codings[1] != "linear":
        return "patterns", width
    return "regression", width


def for_patterns(network: str, memory: Any, features: Names, names: Names) -> Model:
    total, pixels = memory.patterns_.shape
    facts = {
        "rule": memory.rule_,
        "coding": coding_of(memory.patterns_),
        "shape": squarest(pixels),
        "names": listed("classes", range(1, total + 1) if names is None else names, total),
        "columns": features,
    }
    stored = np.where(memory.patterns_ > 0, 1.0, -1.0)
    return Model(network, memory.recall_diagram_, facts, {"stored": stored})


def combined(scalers: list[Any], width: int) -> Scale:
    """One scale that does what the scalers do in turn."""
    scale = Scale.unchanged(width)
    for scaler in scalers:
        centre, spread = centre_and_spread(scaler)
        scale = Scale(scale.inverse(centre), scale.spread * spread, "scaled as in the pipeline")
    return scale


def centre_and_spread(scaler: Any) -> tuple[Any, Any]:
    """The numbers for which the scaler gives (x - centre) / spread."""
    match scaler:
        case StandardScaler():
            centre = scaler.mean_ if scaler.with_mean else 0
            return centre, scaler.scale_ if scaler.with_std else 1
        case RobustScaler():
            centre = scaler.center_ if scaler.with_centering else 0
            return centre, scaler.scale_ if scaler.with_scaling else 1
        case MinMaxScaler() if not scaler.clip:
            return -scaler.min_ / scaler.scale_, 1 / scaler.scale_
        case MaxAbsScaler() if not scaler.get_params().get("clip"):
            return 0, scaler.scale_
    raise DataError(
        f"the pipeline's step {type(scaler).__name__} cannot be saved as blocks.",
        remedy="Use StandardScaler, RobustScaler, or MinMaxScaler or MaxAbsScaler with no clip. "
        "train-nn codes words and fills gaps by itself.",
    )
