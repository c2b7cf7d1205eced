"""Training a network that learns from a table, and saying how well it does."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbd import Array
from cbd.cli.console import count
from cbd.formats.model import Model
from cbd.formats.vocabularies import NO_WORD
from cbd.models.scripts import classics, pages, weights
from cbd.models.scripts.answers import Answers
from cbd.models.scripts.dataset import ENOUGH, Dataset, dataset_of, shuffled_ranks
from cbd.models.scripts.printing import Column, show
from cbd.models.scripts.reading import read
from cbd.models.scripts.settings import decays_to_try, estimator_for

MOST_SHOWN = 16  # rows and columns of a training table
Curves = tuple[list[float], list[float]]


class Trial(NamedTuple):
    """What a first training, without the held-out rows, showed."""

    answers: Answers  # to the held-out rows
    t: Array  # their targets
    curves: Curves | None  # of that training, if the plot is to show them


def train(options: Namespace) -> Model:
    """Score the network on held-out rows, and then train it on all the rows."""
    from cbd.models.scripts import fitting  # it loads scikit-learn, which running does not need

    table = read(options) if options.data else classics.table(options)
    data = dataset_of(table, options)
    rows = len(data.x)
    estimator = estimator_for(data.facts, rows, options)
    trial = try_on_held_out_rows(estimator, data, options)

    model = fitting.fit(estimator, data, options)
    describe(estimator, model, again=trial is not None)
    if options.network == "outstar" and has_several_active_inputs(data.x):
        print("Note: an outstar does well only where each row has one active input.")
    weights.show_if_small(model)
    answers = Answers(model, data.x, options.backend)
    if rows <= MOST_SHOWN and data.x.shape[1] + data.t.shape[1] <= MOST_SHOWN:
        show([*as_typed(data), *answers.columns()])
    answers.report(f"On the {count(rows, 'training row')}", data.t)
    if options.data and trial is None:
        print("There are too few rows to hold any out. On new rows the score may be much worse.")

    if options.draw:
        pages.draw_learning(options.draw, estimator, data, options)
    if options.plot:
        from cbd.models.scripts.plots import plot_answers

        curves = trial.curves if trial and trial.curves else curves_of(estimator)
        held = (trial.answers, trial.t) if trial else None
        plot_answers(options.plot, answers, data.t, curves, held, data.names)
    return model


def try_on_held_out_rows(estimator: Any, data: Dataset, options: Namespace) -> Trial | None:
    """Tune and train on most of the rows, and print the score on the rest, if there are enough."""
    from cbd.models.scripts import fitting

    rows = len(data.x)
    groups = data.t[:, 0] if data.facts["task"] == "classification" else np.zeros(rows)
    is_held = held_out(groups, options.seed)
    data.facts["tuned"] = {}
    if not is_held.any():
        return None
    seen = data.rows(~is_held)
    unseen = data.rows(is_held)
    decays = decays_to_try(estimator, data.facts, rows, options)
    data.facts["tuned"] = fitting.tune(estimator, decays, seen, options)
    model = fitting.fit(estimator, seen, options, unseen)
    answers = Answers(model, unseen.x, options.backend)
    answers.report(f"On {count(len(unseen.x), 'held-out row')}", unseen.t)
    curves = curves_of(estimator) if fitting.wants_validation_curve(estimator, options) else None
    return Trial(answers, unseen.t, curves)


def has_several_active_inputs(x: Array) -> bool:
    """Whether any row has more than one input above that input's lowest value."""
    active = np.count_nonzero(x > x.min(axis=0), axis=1)
    return bool((active > 1).any())


def held_out(groups: Array, seed: int) -> NDArray[np.bool_]:
    """Every fifth row of each group, at random, so that training still sees every class."""
    if len(groups) < ENOUGH:
        return np.zeros(len(groups), bool)
    return np.asarray(shuffled_ranks(groups, seed) % 5 == 4)


def curves_of(estimator: Any) -> Curves:
    """Each epoch's error on the training rows, and on the validation rows if there were any."""
    return estimator.errors_, getattr(estimator, "validation_errors_", [])


def describe(estimator: Any, model: Model, again: bool) -> None:
    """Print how training went, and what it chose."""
    costs = curves_of(estimator)[1]
    trained = "Trained again on all the rows" if again else "Trained on all the rows"
    if costs:
        trained += " but those for validation"
    if estimator.errors_:
        trained += f" for {count(len(estimator.errors_), 'epoch')}"
    if hasattr(estimator, "rule_"):
        trained += f" by the {estimator.rule_} rule"
    print(f"{trained}. The inputs are {model.facts['scaling']}.")
    if model.network == "perceptron" and estimator.errors_[-1] > 0:
        print(
            "Note: the perceptron did not converge: its last epoch still had mistakes. If no "
            "straight boundary separates the classes, it never will. Try adaline or mlp."
        )
    if costs:
        best = int(np.argmin(costs))
        kept = ", whose weights are kept" if estimator.early_stopping else ""
        print(
            f"On the rows set aside for validation, the cost was lowest ({costs[best]:.3g}) "
            f"in epoch {best + 1}{kept}."
        )
    for name, value in model.facts["tuned"].items():
        print(f"Cross-validation chose the weight decay: --set {name}={value}.")


def as_typed(data: Dataset) -> list[Column]:
    """The rows' names and inputs, with words as words and ? for a gap."""

    def cell(value: float, words: list[str]) -> object:
        if np.isnan(value) or (words and value == NO_WORD):
            return "?"
        return words[int(value)] if words else value

    columns: list[Column] = [("", data.names)] if data.names else []
    facts = data.facts
    for name, words, values in zip(facts["features"], facts["words"], data.x.T, strict=True):
        columns.append((name, [cell(value, words) for value in values]))
    return columns
