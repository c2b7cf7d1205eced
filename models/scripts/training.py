"""Training a network that learns from a table, and saying how well it does."""

from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd import Array
from cbd.cli.console import count
from cbd.formats.model import Model
from cbd.formats.vocabularies import NO_WORD
from cbd.models.scripts import classics, pages, weights
from cbd.models.scripts.answers import Answers
from cbd.models.scripts.lessons import ENOUGH, Lesson, lesson_of, turns
from cbd.models.scripts.printing import Column, show
from cbd.models.scripts.reading import read
from cbd.models.scripts.settings import decays_to_try, estimator_for

MOST_SHOWN = 16  # rows and columns of a training table


def train(options: Namespace) -> Model:
    from cbd.models.scripts import fitting  # it loads scikit-learn, which running does not need

    lesson = lesson_of(read(options) if options.data else classics.table(options), options)
    rows = len(lesson.x)
    estimator = estimator_for(lesson.facts, rows, options)

    groups = lesson.t[:, 0] if lesson.facts["task"] == "classification" else np.zeros(rows)
    held = held_out(groups, options.seed)
    test = None
    curves = None
    lesson.facts["tuned"] = {}
    if held.any():
        seen = lesson.rows(~held)
        decays = decays_to_try(estimator, lesson.facts, rows, options)
        lesson.facts["tuned"] = fitting.tune(estimator, decays, seen, options)
        trial = fitting.fit(estimator, seen, options, lesson.rows(held))
        unseen = Answers(trial, lesson.x[held], options.backend)
        unseen.report(f"On {count(len(unseen.x), 'held-out row')}", lesson.t[held])
        test = unseen, lesson.t[held]
        if fitting.wants_validation_curve(estimator, options):
            curves = curves_of(estimator)

    model = fitting.fit(estimator, lesson, options)
    describe(estimator, model, again=test is not None)
    if options.network == "outstar" and ((lesson.x > lesson.x.min(0)).sum(1) > 1).any():
        print("Note: an outstar does well only where each row has one active input.")
    weights.show_if_small(model)
    answers = Answers(model, lesson.x, options.backend)
    if rows <= MOST_SHOWN and lesson.x.shape[1] + lesson.t.shape[1] <= MOST_SHOWN:
        show([*as_typed(lesson), *answers.columns()])
    answers.report(f"On the {count(rows, 'training row')}", lesson.t)

    if options.draw:
        pages.draw_learning(options.draw, estimator, lesson, options)
    if options.plot:
        from cbd.models.scripts.plots import plot_answers

        plot_answers(
            options.plot, answers, lesson.t, curves or curves_of(estimator), test, lesson.names
        )
    return model


def held_out(groups: Array, seed: int) -> NDArray[np.bool_]:
    """Every fifth row of each group, at random, so that training still sees every class."""
    if len(groups) < ENOUGH:
        return np.zeros(len(groups), bool)
    return np.asarray(turns(groups, seed) % 5 == 4)


def curves_of(estimator: Any) -> tuple[list[float], list[float]]:
    """Each epoch's error on the training rows, and on the validation rows if there were any."""
    return estimator.errors_, getattr(estimator, "validation_errors_", [])


def describe(estimator: Any, model: Model, again: bool) -> None:
    trained = "Trained again on all the rows" if again else "Trained on all the rows"
    if estimator.errors_:
        trained += f" for {count(len(estimator.errors_), 'epoch')}"
    if hasattr(estimator, "rule_"):
        trained += f" by the {estimator.rule_} rule"
    print(f"{trained}. The inputs are {model.facts['scaling']}.")
    if costs := curves_of(estimator)[1]:
        best = int(np.argmin(costs))
        kept = ", whose weights are kept" if estimator.early_stopping else ""
        print(
            f"On the rows set aside for validation, the cost was lowest ({costs[best]:.3g}) "
            f"in epoch {best + 1}{kept}."
        )
    for name, value in model.facts["tuned"].items():
        print(f"Cross-validation chose the weight decay: --set {name}={value}.")


def as_typed(lesson: Lesson) -> list[Column]:
    """The rows' names and inputs, with words as words and ? for a gap."""

    def cell(value: float, words: list[str]) -> object:
        if np.isnan(value) or (words and value == NO_WORD):
            return "?"
        return words[int(value)] if words else value

    columns: list[Column] = [("", lesson.names)] if lesson.names else []
    facts = lesson.facts
    for name, words, values in zip(facts["features"], facts["words"], lesson.x.T, strict=True):
        columns.append((name, [cell(value, words) for value in values]))
    return columns
