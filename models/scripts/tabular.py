"""Training and running the networks that learn from tables."""

import os
import re
from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cbd
from cbd import Array
from cbd.cli.console import count
from cbd.formats.dialect import NUMERAL
from cbd.formats.model import Model
from cbd.formats.tables import Table, parse_table, read_table, some, write_table
from cbd.models.scripts import classics, columns, targets
from cbd.models.scripts.answers import Answers
from cbd.models.scripts.lessons import lesson
from cbd.models.scripts.options import ADVICE
from cbd.models.scripts.printing import say_notes, show
from cbd.models.scripts.settings import estimator_for

ENOUGH = 50  # rows, for a fifth of them to tell something
MOST_SHOWN = 16  # rows and columns of a training table


def train(options: Namespace) -> Model:
    from cbd.models.scripts.fitting import fit  # it loads scikit-learn, which running does not need

    facts, x, t = lesson(read(options) if options.data else classics.table(options), options)
    estimator = estimator_for(facts["task"], len(x), options)

    def learn(rows: Any) -> Model:
        return fit(estimator, facts, x[rows], t[rows], options)

    groups = t[:, 0] if facts["task"] == "classification" else np.zeros(len(x))
    held = held_out(groups, options.seed)
    if held.any():
        quality = Answers(learn(~held), x[held], options.backend).quality(t[held])
        print(f"On {count(int(held.sum()), 'held-out row')}: {quality}.")
    model = learn(slice(None))
    answers, scaling = Answers(model, x, options.backend), model.facts["scaling"]
    epochs = f" for {count(len(estimator.errors_), 'epoch')}" if estimator.errors_ else ""
    rule = f" by the {estimator.rule_} rule" if hasattr(estimator, "rule_") else ""
    print(f"Trained{' again' * int(held.any())} on all the rows{epochs}{rule}.", end=" ")
    print(f"The inputs are {scaling}.")
    for name, value in model.facts["tuned"].items():
        print(f"Cross-validation chose the weight decay: --set {name}={value}.")
    if options.network == "outstar" and ((x > x.min(0)).sum(1) > 1).any():
        print("Note: an outstar does well only where each row has one active input.")
    if len(x) <= MOST_SHOWN and x.shape[1] + t.shape[1] <= MOST_SHOWN:
        show([*zip(facts["features"], x.T, strict=True), *answers.columns()])
    print(f"On the {count(len(x), 'training row')}: {answers.quality(t)}.")

    if options.draw:
        cbd.draw(estimator.training_diagram_, options.draw)
    if options.plot:
        from cbd.models.scripts.plots import plot_answers

        plot_answers(options.plot, answers, t, estimator.errors_)
    return model


def held_out(groups: Array, seed: int) -> NDArray[np.bool_]:
    """Every fifth row of each group, at random, so that training still sees every class."""
    held, order = np.zeros(len(groups), bool), np.random.default_rng(seed).permutation(len(groups))
    for group in np.unique(groups) if len(groups) >= ENOUGH else []:
        held[order[groups[order] == group][4::5]] = True
    return held


def run(model: Model, options: Namespace) -> Array:
    """Answer each row, and return the inputs."""
    whole, facts = read(options), model.facts
    inputs, outputs = columns.match(whole, facts, options)
    table = whole.without_missing(inputs) if options.skip_missing else whole
    pixels = model.network == "heteroassociator" and facts["coding"] != "linear"
    x = table.numbers(inputs, missing_ok=pixels)
    if np.isnan(x).any():
        table.notes.append(f"{table.path}: read missing values as unknown pixels.")
        x = np.nan_to_num(x, nan=0.5 if facts["coding"] == "binary" else 0)
    note_strays(table, inputs, x, model)

    t = np.full((len(x), 1 if facts["classes"] else len(facts["targets"])), np.nan)
    if outputs and (known := table.complete(outputs)).any():
        t[known] = targets.encoded(table.rows(known), outputs, facts["targets"], facts["classes"])
        if facts["classes"] and (t == -1).any():
            place = table.locate(int((t == -1).argmax()), outputs[0])
            table.notes.append(f"{place}: a class that training never saw counts as wrong.")
    say_notes(table.notes)

    answers = Answers(model, x, options.backend)
    if options.output:
        header, values = zip(*answers.columns(), strict=True)
        rows = dict(zip(table.lines, zip(*values, strict=True), strict=True))
        write_table(options.output, header, (rows.get(n, [""] * len(header)) for n in whole.lines))
    else:
        show([("line", table.lines), *answers.columns()][len(whole) == 1 :])
    if quality := answers.quality(t):
        print(f"Score: {quality}.")
    if options.plot:
        from cbd.models.scripts.plots import plot_answers

        plot_answers(options.plot, answers, t)
    return x


def note_strays(table: Table, inputs: list[int], x: Array, model: Model) -> None:
    """A value far from any in training is often in the wrong column, or the wrong unit."""
    low, high = model.arrays["low"], model.arrays["high"]
    strays = (abs(x - (low + high) / 2) > 1.5 * (high - low)) & (high > low)
    if strays.any():
        row, i = np.argwhere(strays)[0]
        table.notes.append(
            f"{table.locate(row, inputs[i])}: {x[row, i]:g} is far outside training's "
            f"{low[i]:g} to {high[i]:g}. Check the columns' order and units."
        )


def read(options: Namespace) -> Table:
    """The table in a file, or one row that was typed."""
    text = " ".join(options.data).strip("[]() ")
    first = re.split(r"[,;\s]", text)[0]
    if (first == "?" or NUMERAL.fullmatch(first)) and not os.path.exists(options.data[0]):  # noqa: PTH110
        return parse_table("the typed row", [text], header=False, advice=ADVICE)
    if len(options.data) > 1:
        raise cbd.DataError(f"this network takes one table, not {some(options.data)}.")
    return read_table(options.data[0], options.header, advice=ADVICE)
