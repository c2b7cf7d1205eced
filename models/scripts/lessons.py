"""What a table gives a network to learn. Every choice is said aloud."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from cbd import Array, DataError
from cbd.cli.console import count
from cbd.formats.dialect import quote
from cbd.formats.tables import Table, some
from cbd.models.parts import coding_of
from cbd.models.scripts import columns, targets
from cbd.models.scripts.networks import ESTIMATORS
from cbd.models.scripts.options import ADVICE
from cbd.models.scripts.printing import say_notes

INPUT_ADVICE = replace(
    ADVICE, text_column="If column {column} holds the classes, give --target {column}."
)


def lesson(table: Table, options: Namespace) -> tuple[columns.Facts, Array, Array]:
    """The model's facts, its inputs and its targets."""
    tasks = ESTIMATORS[options.network]
    inputs, outputs = columns.choose(table, options, supervised="clustering" not in tasks)
    if options.skip_missing:
        table = table.without_missing(inputs + outputs)
    x = replace(table, advice=INPUT_ADVICE).numbers(inputs)
    facts = columns.described(table, inputs, outputs)
    task = targets.task_of(table, outputs, options.network, options.task)
    labelled = outputs and task in ("classification", "clustering")
    classes = targets.classes_of(table, outputs) if labelled else []
    t = targets.encoded(table, outputs, facts["targets"], classes)

    say_notes(table.notes)
    if not options.target and len(classes) == 2:
        note_one_hot(inputs, outputs, x, t)
    note_ids(table, inputs, x)
    given = columns.listed(table, inputs)
    print(f"{count(len(x), 'row')} of {count(len(inputs), 'input')}: {given}.")
    if task != "clustering":
        guessed = "regression" in tasks and not (options.task or table.is_text(outputs[0]))
        choice = " (--task chooses another)" if guessed else ""
        print(f"Target: {columns.listed(table, outputs)}. Task: {task}{choice}.")
    elif outputs:
        named = columns.listed(table, outputs)
        print(f"Not an input: {named}, which only labels the units after training.")
    if classes:
        review(classes, t[:, 0], strict=task == "classification" and not options.task)
    return facts | {"task": task, "classes": classes, "coding": coding_of(x)}, x, t


def note_ids(table: Table, inputs: list[int], x: Array) -> None:
    for column, values in zip(inputs, x.T, strict=True):
        if columns.looks_like_id(values, table.title(column), first=column == 0):
            print(f"Note: {table.title(column)} looks like an ID. If so, --ignore {column + 1}.")


def note_one_hot(inputs: list[int], outputs: list[int], x: Array, t: Array) -> None:
    others = one_hot_with(t[:, 0], x)
    if others > 1:
        group = columns.numbered(inputs[-others:] + outputs)
        print(f"Note: columns {group} look like one-hot classes. If so, --target {group}.")


def one_hot_with(last: Array, x: Array) -> int:
    """How many of the last inputs, with the `last` column, have exactly one 1 in each row."""
    fits = ((x[:, ::-1] == 1).cumsum(1) + last[:, None] == 1).all(0)
    return int(fits.argmax()) + 1 if fits.any() else 0


def review(classes: list[str], labels: Array, strict: bool) -> None:
    sizes = np.bincount(labels.astype(int))
    listed = [f"{name} ({size:,})" for name, size in zip(classes, sizes, strict=True)]
    print(f"Classes: {some(listed, 12)}.")
    if strict and len(classes) < 2:
        raise DataError("the target has only one class. Choose another column with --target.")
    if strict and len(classes) > max(100, len(labels) / 2):
        raise DataError(
            "the target seldom repeats, so it may hold names. Choose another column with "
            "--target, or insist with --task classification."
        )
    if sizes.min() == 1 and np.median(sizes) > 5:
        print(f"Note: only one row has the class {quote(classes[sizes.argmin()])}. Is it a typo?")
