"""Fitting an estimator to a data set, and making a model of it."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit

from cbd import Array, DataError
from cbd.cli.console import count
from cbd.formats.model import Model
from cbd.models.errors import SettingError, TrainingError, bad_setting, lower_the_rate
from cbd.models.parts import some_rows
from cbd.models.saving.assembly import table_model
from cbd.models.saving.preparation import Facts, Preparation, Scale
from cbd.models.scripts import scaling
from cbd.models.scripts.answers import fingerprint
from cbd.models.scripts.dataset import ENOUGH, Dataset, shuffled_ranks
from cbd.models.scripts.settings import option_for

STARTS = 20  # two ReLUs solve XOR from about one random start in four


def tune(estimator: Any, decays: dict[str, Any], data: Dataset, options: Namespace) -> Facts:
    """Give the estimator the best of the weight `decays` in cross-validation, and return it."""
    if not decays:
        return {}
    x = prepared(data, options)[0]
    y = targets_for(estimator, data, options)[0]
    folds = folds_for(estimator, y, options.seed)
    # Accuracy is a noisier judge than the probabilities, and often picks a network that overfits.
    judge = minus_brier_score if hasattr(estimator, "predict_proba") else None
    search = GridSearchCV(
        estimator, decays, scoring=judge, cv=folds, refit=False, error_score="raise"
    )
    with naming_options(options):
        best: Facts = search.fit(x, y).best_params_
    estimator.set_params(**best)
    return best


def minus_brier_score(classifier: Any, x: Array, y: Any) -> float:
    """Minus the probabilities' mean squared error. Unlike log loss, a few rows cannot sway it."""
    truth = y[:, None] == classifier.classes_
    return -float(np.mean((classifier.predict_proba(x) - truth) ** 2))


def fit(estimator: Any, data: Dataset, options: Namespace, held: Dataset | None = None) -> Model:
    """Fit the estimator, and make a model of it.

    A trial has `held` rows, which it does not learn from. An MLP's plot shows their cost.
    """
    x, inward = prepared(data, options)
    y, outward = targets_for(estimator, data, options)
    validation = {}
    if held and wants_validation_curve(estimator, options):
        validation["X_val"] = inward.of(held.x)
        validation["y_val"] = targets_for(estimator, held, options, outward)[0]
    with naming_options(options):
        estimator.fit(x, y, **validation)
        if options.network == "mlp" and not held:
            leave_local_minimum(estimator, x, y, options)

    facts: Facts = data.facts | {"rows": fingerprint(data.x)}
    labels = None
    if facts["task"] == "clustering" and np.isfinite(data.t).any():
        labels = unit_labels(estimator, x, data.t[:, 0])
    if facts["task"] == "clustering" and data.names:
        facts["unit names"] = [data.names[row] for row in nearest_rows(estimator, x)]
    model = table_model(options.network, estimator, facts, inward, outward, labels)

    rows = scaling.without_empty_columns(data.x)
    model.arrays["low"] = np.nanmin(rows, axis=0)
    model.arrays["high"] = np.nanmax(rows, axis=0)
    if not facts["gaps"] and facts["task"] != "clustering":
        # For run-nn to fill gaps with, if it meets any.
        sample = rows[some_rows(len(rows), 2000)]
        model.arrays["usual"] = scaling.usual_values(sample, facts["words"])
    return model


def wants_validation_curve(estimator: Any, options: Namespace) -> bool:
    """Whether the held-out rows must give the plot its validation curve, as no others do."""
    if options.network != "mlp" or not options.plot:
        return False
    return estimator.validation_fraction is None and not estimator.early_stopping


def prepared(data: Dataset, options: Namespace) -> tuple[Array, Preparation]:
    """The estimator's `X`, and the steps that make it."""
    inward = scaling.preparation(data.x, data.facts, options.network, not options.no_scale)
    return scaling.without_empty_columns(inward.of(data.x)), inward


def targets_for(
    estimator: Any, data: Dataset, options: Namespace, scale: Scale | None = None
) -> tuple[Any, Scale | None]:
    """The estimator's `y`, and the scale that it is in: by default, one that suits the data."""
    task = data.facts["task"]
    t = data.t
    if task == "clustering":
        return None, None
    if task == "classification":
        numbers = t[:, 0].astype(int)
        if is_classifier(estimator):
            return numbers, None
        # An associator learns a class as a pattern with one unit on.
        return np.eye(len(data.facts["classes"]))[numbers], None
    if scale is None:
        as_they_are = task == "regression" and options.no_scale
        scale = Scale.unchanged(t.shape[1]) if as_they_are else scaling.standard(t)
    y = scale.of(t)
    return y if t.shape[1] > 1 else y[:, 0], scale


@contextmanager
def naming_options(options: Namespace) -> Iterator[None]:
    """Put an estimator's errors in terms of the user's own options."""
    try:
        yield
    except SettingError as error:
        raise bad_setting(option_for(error.setting, options), error.requirement) from None
    except TrainingError as error:
        if error.setting != "learning_rate" or error.value is None:
            raise
        remedy = lower_the_rate(option_for(error.setting, options), error.value)
        raise replace(error, remedy=remedy) from None
    except (TypeError, ValueError) as error:  # --set can give a setting any value
        raise DataError(str(error)) from None


def folds_for(estimator: Any, y: Any, seed: int) -> Any:
    """Three folds, among which each class is dealt out, however few rows it has."""
    if not is_classifier(estimator):
        return KFold(3, shuffle=True, random_state=seed)
    folds = shuffled_ranks(y, seed) % 3
    folds[np.bincount(y)[y] == 1] = -1  # the only row of a class is always trained on
    return PredefinedSplit(folds)


def leave_local_minimum(mlp: Any, x: Array, y: Any, options: Namespace) -> None:
    """If a small table, such as a truth table, is learned wrongly, try other random starts."""
    if not is_classifier(mlp) or len(x) >= ENOUGH or mlp.validation_errors_ or mlp.class_weight:
        return
    if not is_stuck(mlp, x, y):
        return
    different_rows = len(np.unique(np.column_stack([x, y]), axis=0))
    different_inputs = len(np.unique(x, axis=0))
    if different_rows > different_inputs:
        print("Note: some rows have the same inputs but other targets, so not all can be right.")
        return
    starts = STARTS if options.starts is None else options.starts
    if mlp.initial_weights is not None:
        starts = 1
    for seed in range(options.seed + 1, options.seed + starts):
        settings = {"random_state": seed % 2**32}
        if clone(mlp).set_params(**settings).fit(x, y).score(x, y) == 1:
            mlp.set_params(**settings).fit(x, y)
            failed = count(seed - options.seed, "random start")
            print(f"Note: {failed} met a local minimum. This is the next one, --seed {seed}.")
            return
    print(
        f"Note: training met a local minimum, and {count(starts, 'random start')} found no way "
        "to get every row right. Try more --hidden units, or another --seed."
    )


def is_stuck(mlp: Any, x: Array, y: Any) -> bool:
    """Whether rows are still wrong, though the last tenth of the epochs gained next to nothing."""
    costs = mlp.errors_
    tenth = len(costs) // 10
    return tenth > 0 and costs[-1] > 0.98 * costs[-1 - tenth] and mlp.score(x, y) < 1


def nearest_rows(estimator: Any, x: Array) -> NDArray[np.intp]:
    """For each unit, the row that is nearest to it. Of very many rows, a sample is searched."""
    rows = some_rows(len(x), 5000)
    return np.asarray(rows[estimator.transform(x[rows]).argmin(0)])


def unit_labels(estimator: Any, x: Array, numbers: Array) -> Array:
    """Each unit's commonest class. One that won no row with a class takes the nearest row's."""
    known = np.isfinite(numbers)
    x = x[known]
    numbers = numbers[known]
    labels = estimator.labels(x, numbers).astype(float)
    return np.asarray(np.where(np.isnan(labels), numbers[nearest_rows(estimator, x)], labels))
