"""Fitting an estimator to raw values, and putting its recall diagram between scaling blocks."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import pairwise_distances_argmin
from sklearn.model_selection import GridSearchCV, KFold

import cbd
from cbd import Array, Signal
from cbd.formats.model import Model
from cbd.models.errors import SettingError, TrainingError, bad_setting, lower_the_rate
from cbd.models.scripts import scaling
from cbd.models.scripts.columns import Facts
from cbd.models.scripts.settings import decays_to_try, option_for


def fit(estimator: Any, facts: Facts, x: Array, t: Array, options: Namespace) -> Model:
    """`t` has a column for each target, or one of class numbers."""
    network = options.network
    task = facts["task"]
    measure = scaling.unchanged if options.no_scale else scaling.standard
    inward = measure(x) if options.no_scale else scaling.SPECIAL.get(network, measure)(x)
    if task == "clustering":
        lesson = None
    elif task == "classification":
        numbers = t[:, 0].astype(int)  # an associator learns a class as a pattern with one unit on
        lesson = numbers if is_classifier(estimator) else np.eye(len(facts["classes"]))[numbers]
    else:
        outward = (scaling.standard if task == "patterns" else measure)(t)
        lesson = outward.of(t) if t.shape[1] > 1 else outward.of(t)[:, 0]
    decays = decays_to_try(estimator, task, len(x), options)
    recall = train(estimator, inward.of(x), lesson, decays, options)

    d = cbd.Diagram(recall.name)
    [port] = recall.inputs
    d.add("network", recall, inward.blocks(d.input(port, x.shape[1])))
    outputs: dict[str, Signal] = {name: d[f"network.{name}"] for name in recall.outputs}
    arrays = {"low": x.min(0), "high": x.max(0)}
    if task == "clustering":
        winner, weights = outputs["winner"], estimator.weights_
        outputs["prototype"] = inward.inverse_blocks(d["network/W"][winner])
        arrays["prototypes"] = weights * inward.spread + inward.centre
        if facts["classes"]:
            labels = unit_labels(estimator, inward.of(x), t[:, 0])
            outputs["label"] = d.constant(labels, "labels")[winner]
    elif task == "classification":
        if "winner" not in outputs:
            outputs["winner"] = outputs["net" if "net" in outputs else "y"].argmax()
    else:
        y = outputs["recalled" if "recalled" in outputs else "y"]
        if task == "patterns":
            y = 2 * outputs.get("on", y >= 0) - 1
        outputs = {"y": outward.inverse_blocks(y)}
    for name, signal in outputs.items():
        d.output(name, signal)

    facts = facts | {"scaling": inward.words, "tuned": {n: getattr(estimator, n) for n in decays}}
    if network == "som":
        facts["topology"], arrays["heights"] = estimator.topology, estimator.u_matrix()
    return Model(network, d, facts, arrays)


def train(
    estimator: Any, x: Array, y: Any, decays: dict[str, Any], options: Namespace
) -> cbd.Diagram:
    """Fit with the best of the weight `decays`, and return the recall diagram."""
    try:
        if decays:
            folds = KFold(3, shuffle=True, random_state=options.seed)
            search = GridSearchCV(estimator, decays, cv=folds, refit=False, error_score="raise")
            estimator.set_params(**search.fit(x, y).best_params_)
        recall: cbd.Diagram = estimator.fit(x, y).recall_diagram_
    except SettingError as error:
        raise bad_setting(option_for(error.setting, options), error.requirement) from None
    except TrainingError as error:
        if error.setting != "learning_rate" or error.value is None:
            raise
        remedy = lower_the_rate(option_for(error.setting, options), error.value)
        raise replace(error, remedy=remedy) from None
    except (TypeError, ValueError) as error:  # --set can give a setting any value
        raise cbd.DataError(str(error)) from None
    return recall


def unit_labels(estimator: Any, x: Array, numbers: Array) -> Array:
    """Each unit's commonest class. One that won no sample takes the nearest sample's."""
    labels = estimator.labels(x, numbers).astype(float)
    nearest = pairwise_distances_argmin(estimator.weights_, x, metric=estimator.metric)
    return np.asarray(np.where(np.isnan(labels), numbers[nearest], labels))
