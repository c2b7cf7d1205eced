"""From a table to the numbers that a network learns from. Every choice on the way is printed."""

from argparse import Namespace
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cbd import Array, DataError
from cbd.cli.console import count
from cbd.formats.dates import read_dates
from cbd.formats.dialect import quote
from cbd.formats.tables import Table, some
from cbd.formats.vocabularies import read_placeholders, rows_of
from cbd.models.parts import coding_of, some_rows
from cbd.models.saving.networks import ESTIMATORS
from cbd.models.saving.preparation import Facts
from cbd.models.scripts import columns, kinds, targets
from cbd.models.scripts.columns import Roles
from cbd.models.scripts.gap_codes import read_gap_codes
from cbd.models.scripts.printing import say_notes
from cbd.models.scripts.scaling import usual_values

ENOUGH = 50  # rows, for what they have in common to be more than chance


@dataclass
class Dataset:
    """The rows of a table as numbers, before gaps are filled and values are scaled."""

    facts: Facts  # for the model file
    x: Array  # a column for each input, with a word as its number and a gap as NaN
    t: Array  # a column for each target, or one of class numbers
    names: list[str] | None  # of the rows

    def rows(self, keep: NDArray[np.bool_]) -> "Dataset":
        names = self.names and list(compress(self.names, keep))
        return replace(self, x=self.x[keep], t=self.t[keep], names=names)


def shuffled_ranks(groups: Array, seed: int) -> NDArray[np.intp]:
    """Number the rows of each group 0, 1, 2, ... in a random order, to deal them out fairly."""
    order = np.random.default_rng(seed).permutation(len(groups))
    rank = np.empty(len(groups), np.intp)
    for group in np.unique(groups):
        rows = order[groups[order] == group]
        rank[rows] = np.arange(len(rows))
    return rank


def dataset_of(table: Table, options: Namespace) -> Dataset:
    """Choose the table's inputs and targets, read them as numbers, and say what was chosen."""
    supervised = "clustering" not in ESTIMATORS[options.network]
    roles = columns.choose(table, options, supervised)
    read_as_numbers(table, roles, options)
    inputs, outputs = measurements(table, roles, options, supervised)
    codes = read_gap_codes(table, inputs, outputs, given=options.gap_code or [])
    if options.skip_missing:
        table = table.without_missing(roles.inputs + roles.targets)
    elif supervised:
        table = with_targets(table, roles.targets)
    else:
        table = without_blank_rows(table, roles.inputs)

    vocabularies = [kinds.vocabulary_of(table, c) if c in roles.words else [] for c in roles.inputs]
    x = rows_of(table, roles.inputs, vocabularies)
    task = targets.task_of(table, roles.targets, options.network, options.task)
    classes = []
    if roles.targets and task in ("classification", "clustering"):
        classes = targets.classes_of(table, roles.targets)
    if options.network == "hebb":
        classes = targets.with_opposite(classes, coding_of(x))
    facts: Facts = roles.facts(table) | {
        "source": Path(table.path).name,
        "task": task,
        "classes": classes,
        "words": vocabularies,
        "one-hot": one_hot_sizes(vocabularies, options.network),
        "gaps": treatment_of_gaps(x, supervised, options),
        "gap codes": [codes.get(column) for column in roles.inputs],
        "target gap codes": [codes.get(column) for column in roles.targets],
        "coding": coding_of(x),
    }
    t = targets.where_known(table, roles.targets, facts["targets"], classes)
    data = Dataset(facts, x, t, kinds.row_names(table, roles.ids))

    say_notes(
        table.notes + preparation_notes(data) + notes_on_doubtful_inputs(data, roles, options)
    )
    describe(data, table, roles, options)
    return data


def read_as_numbers(table: Table, roles: Roles, options: Namespace) -> None:
    """Make numbers of the dates, and gaps of the dashes and the like that stand among numbers."""
    for column in roles.inputs:
        if column in roles.dates:
            read_dates(table, column, roles.dates[column])
            cell, year = max(table.bare[column].items(), key=lambda pair: pair[1])
            title = table.title(column)
            table.notes.append(f"read the dates in {title} as years: {cell} is {float(year):.3f}.")
        elif column not in roles.words:
            read_placeholders(table, column)
    if options.task != "classification":
        for column in roles.targets:
            if kinds.kind_of(table, column) is kinds.Kind.NUMBERS:
                read_placeholders(table, column)


def measurements(
    table: Table, roles: Roles, options: Namespace, supervised: bool
) -> tuple[list[int], list[int]]:
    """The inputs and the targets whose numbers may hide a code for a gap."""
    as_they_are = {*roles.words, *roles.dates, *columns.selected(table, options.keep)}
    inputs = [column for column in roles.inputs if column not in as_they_are]
    outputs = []
    for column in roles.targets:
        if column in as_they_are or not supervised or not table.is_numeric(column):
            continue
        may_be_classes = len(np.unique(table.values(column))) <= columns.FEW_CLASSES
        if options.task == "regression" or not (options.task or may_be_classes):
            outputs.append(column)
    return inputs, outputs


def with_targets(table: Table, outputs: list[int]) -> Table:
    """The rows that have a target, since the others teach nothing."""
    known = table.complete(outputs)
    if known.all():
        return table
    named = columns.listed(table, outputs)
    if not known.any():
        raise DataError(f"no row has a value for the target, {named}.")
    lines = list(compress(table.lines, ~known))
    table.notes.append(f"left out {count(len(lines), 'row')} with a gap in {named}: {some(lines)}.")
    return table.rows(known)


def without_blank_rows(table: Table, inputs: list[int]) -> Table:
    """A row that has only gaps is no nearer to one unit of a map than to another."""
    blank = np.ones(len(table), bool)
    for column in inputs:
        blank &= ~table.complete([column])
        if not blank.any():
            return table
    if blank.all():
        raise DataError(f"{table.path} has only gaps where the inputs should be.")
    lines = list(compress(table.lines, blank))
    table.notes.append(f"left out {count(len(lines), 'row')} with only gaps: {some(lines)}.")
    return table.rows(~blank)


def one_hot_sizes(vocabularies: list[list[str]], network: str) -> list[int]:
    """Two words share one input, except in an outstar, which learns only from an active one."""
    fewest = 1 if network == "outstar" else 3
    return [len(vocabulary) if len(vocabulary) >= fewest else 0 for vocabulary in vocabularies]


def treatment_of_gaps(x: Array, supervised: bool, options: Namespace) -> str | None:
    """Whether the model's diagram has a box in which gaps are "filled" or "ignored".

    run-nn can add a filling box later, but a map must be built to ignore gaps from the start.
    """
    if not supervised:
        return "ignored" if options.data else None
    return "filled" if np.isnan(x).any() else None


def preparation_notes(data: Dataset) -> list[str]:
    """What is done about words and gaps."""
    features = data.facts["features"]
    vocabularies = data.facts["words"]
    notes = []
    coded = [f"{name} ({some(v, 4)})" for name, v in zip(features, vocabularies, strict=True) if v]
    if coded:
        notes.append(f"coded the words of {some(coded, 8)}.")

    gaps = np.isnan(data.x).sum(0)
    if not gaps.any():
        return notes
    if data.facts["gaps"] == "ignored":
        where = [f"{features[i]} ({gaps[i]:,})" for i in np.flatnonzero(gaps)]
        return [*notes, f"a row's distances leave out its gaps, which are in {some(where, 8)}."]
    usual = usual_values(data.x, vocabularies)
    where = []
    for i in np.flatnonzero(gaps):
        filler = "no word" if vocabularies[i] else f"the median {usual[i]:g}"
        where.append(f"{features[i]} ({gaps[i]:,}, with {filler})")
    return [*notes, f"filled the gaps in {some(where, 8)}."]


def notes_on_doubtful_inputs(data: Dataset, roles: Roles, options: Namespace) -> list[str]:
    """Notes on inputs that may be something else, which only the user can know."""
    facts = data.facts
    x = data.x
    t = data.t
    notes = []
    if not options.target and len(facts["classes"]) == 2 and len(x) > 1:
        others = one_hot_with(t[:, 0], x)
        if others > 1:
            group = columns.numbered(roles.inputs[-others:] + roles.targets)
            notes.append(f"columns {group} look like one-hot classes. If so, --target {group}.")
    if not options.target and roles.words == [0] and roles.targets:
        notes.append(f"if {facts['features'][0]} holds the classes, give --target 1.")
    for column, name, values in zip(roles.inputs, facts["features"], x.T, strict=True):
        if facts["task"] == "classification" and is_alias(values, t[:, 0]):
            notes.append(f"{name} gives the target away. To leave it out, --ignore {column + 1}.")
        elif not options.keep and kinds.may_be_ids(values, name, first=column == 0):
            notes.append(f"{name} looks like an ID. If so, --ignore {column + 1}.")
    return notes


def is_alias(values: Array, labels: Array) -> bool:
    """Whether each value goes with one class, and each class with one value."""
    rows = some_rows(len(labels), 1000)  # a sample tells as well
    values = values[rows]
    labels = labels[rows]
    if len(labels) < ENOUGH or np.isnan(values).any():
        return False
    pairs = set(zip(values.tolist(), labels.tolist(), strict=True))
    return len(pairs) == len(np.unique(values)) == len(np.unique(labels)) > 1


def one_hot_with(last: Array, x: Array) -> int:
    """How many of the last inputs, with the `last` column, have exactly one 1 in each row."""
    ones_from_the_right = np.cumsum(x[:, ::-1] == 1, axis=1) + last[:, None]
    fits = (ones_from_the_right == 1).all(axis=0)
    return int(fits.argmax()) + 1 if fits.any() else 0


def describe(data: Dataset, table: Table, roles: Roles, options: Namespace) -> None:
    """Print the inputs, the target and the task."""
    task = data.facts["task"]
    given = columns.listed(table, roles.inputs)
    print(f"{count(len(table), 'row')} of {count(len(roles.inputs), 'input')}: {given}.")
    if not roles.targets:
        return
    target = columns.listed(table, roles.targets)
    if task == "clustering":
        print(f"Not an input: {target}, which only labels the units after training.")
    else:
        in_doubt = roles.words or roles.targets != [table.width - 1]
        if in_doubt and not options.target:
            target += " (--target chooses another)"
        can_regress = "regression" in ESTIMATORS[options.network]
        guessed = can_regress and not options.task and table.is_numeric(roles.targets[0])
        hint = " (--task chooses another)" if guessed else ""
        print(f"Target: {target}. Task: {task}{hint}.")
    if classes := data.facts["classes"]:
        labels = data.t[np.isfinite(data.t)]
        describe_classes(classes, labels, strict=task == "classification" and not options.task)


def describe_classes(classes: list[str], labels: Array, strict: bool) -> None:
    """Print the classes. If `strict`, refuse a target that can hardly be meant as classes."""
    sizes = np.bincount(labels.astype(int), minlength=len(classes))
    listed = [f"{name} ({size:,})" for name, size in zip(classes, sizes, strict=True)]
    print(f"Classes: {some(listed, 12)}.")
    if strict and len(classes) < 2:
        raise DataError(
            "the target has only one class.",
            remedy="Choose another column with --target, or insist with --task classification.",
        )
    if strict and len(classes) > max(100, len(labels) / 2):
        raise DataError(
            "the target seldom repeats, so it may hold names. Choose another column with "
            "--target, or insist with --task classification."
        )
    if sizes.min() == 1 and np.median(sizes) > 5:
        print(f"Note: only one row has the class {quote(classes[sizes.argmin()])}. Is it a typo?")
