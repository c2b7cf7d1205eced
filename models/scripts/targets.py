"""What target columns ask of a network: classes, values, or patterns of on and off."""

from collections import Counter
from dataclasses import replace
from math import isfinite

import numpy as np

from cbd import Array, DataError
from cbd.formats.dialect import to_number
from cbd.formats.tables import Table
from cbd.formats.vocabularies import by_plain_spelling, plain
from cbd.models.parts import coding_of
from cbd.models.saving.networks import ESTIMATORS
from cbd.models.scripts.columns import FEW_CLASSES, listed
from cbd.models.scripts.kinds import Kind, kind_of, merged
from cbd.models.scripts.options import ADVICE

TARGET_ADVICE = replace(ADVICE, stray_word="If it names a class, give --task classification.")


def task_of(table: Table, columns: list[int], network: str, forced: str | None) -> str:
    """The task that --task gives, or else the one that the target's columns suggest."""
    tasks = ESTIMATORS[network]
    if forced and forced not in tasks:
        raise DataError(f"--task {forced} does not apply to {network}.")
    if "clustering" in tasks:
        return "clustering"
    task = forced or guess(table, columns, "regression" in tasks)
    if task not in tasks:
        raise DataError(
            f"{network} learns classes, but the target ({listed(table, columns)}) does not look "
            "like classes. Choose it with --target, use adaline, mlp or rbf, or insist with "
            "--task classification."
        )
    if task == "patterns" and coding_of(table.numbers(columns)) == "linear":
        raise DataError("--task patterns needs targets that are all 0/1 or all -1/+1.")
    return task


def guess(table: Table, columns: list[int], can_regress: bool) -> str:
    """Words and a few whole numbers are classes. Other numbers are values, or on and off."""
    if len(columns) > 1:
        values = table.numbers(columns)
        if coding_of(values) == "linear":
            return "regression"
        on = values == 1
        one_hot = (on.sum(1) == 1).all() and on.any(0).sum() > 1
        return "classification" if one_hot else "patterns"
    if table.is_text(columns[0]) or kind_of(table, columns[0]) is Kind.WORDS:
        return "classification"
    distinct = np.unique(replace(table, advice=TARGET_ADVICE).numbers(columns))
    most = min(FEW_CLASSES, len(table) / 3) if can_regress else max(FEW_CLASSES, len(table) / 10)
    few = len(distinct) <= 2 or (len(distinct) <= most and (distinct % 1 == 0).all())
    return "classification" if few else "regression"


def identity(label: str) -> tuple[float, str]:
    """What a label stands for, in sorting order: 1 and 1.0 are one class, and 2 is before 10."""
    if label.lower() in ("true", "false"):  # a spreadsheet saves True as TRUE
        return np.inf, label.capitalize()
    number = to_number(label, decimal_comma="," in label)
    return (number, "") if isfinite(number) else (np.inf, label)


def labels_of(table: Table, columns: list[int], names: list[str]) -> list[str]:
    """Each row's class as it was typed. Among several columns, it is the name of the one on."""
    if len(columns) == 1:
        return table.labels(columns[0])
    on = table.numbers(columns) == 1
    wrong = on.sum(1) != 1
    if wrong.any():
        place = table.locate(int(wrong.argmax()), columns[0])
        raise place.error(
            f"{place}: for several target columns to be classes, exactly one of them must be 1 in "
            "each row."
        )
    return [names[i] for i in on.argmax(1)]


def with_known(table: Table, columns: list[int]) -> Table:
    """The rows that have no gap in these columns."""
    known = table.complete(columns)
    return table if known.all() else table.rows(known)


def classes_of(table: Table, columns: list[int]) -> list[str]:
    """The target's classes in order, each under one spelling."""
    titles = [table.title(column) for column in columns]
    labels = Counter(labels_of(with_known(table, columns), columns, titles))
    if len(columns) > 1:
        return [title for title in dict.fromkeys(titles) if title in labels]
    spellings: dict[tuple[float, str], str] = {}
    for label in merged(table, columns[0], labels):
        if (first := spellings.setdefault(identity(label), label)) != label:
            table.notes.append(f"{table.path}: took {first} and {label} for one class.")
    return [spellings[key] for key in sorted(spellings)]


def with_opposite(classes: list[str], coding: str) -> list[str]:
    """A Hebb net can learn from one pattern, whose target of 1, 0 or -1 implies the other class."""
    if len(classes) != 1:
        return classes
    value = identity(classes[0])[0]
    if value == 1:
        return ["0" if coding == "binary" else "-1", *classes]
    return [*classes, "1"] if value in (0, -1) else classes


def encoded(table: Table, columns: list[int], names: list[str], classes: list[str]) -> Array:
    """A row for each of the table's: values, or a class's number, which is -1 for a new one."""
    if not classes:
        return table.numbers(columns)
    known = {identity(label): number for number, label in enumerate(classes)}
    labels = labels_of(table, columns, names)
    loose = by_plain_spelling(classes)
    numbers = {word: known.get(identity(word), loose.get(plain(word), -1)) for word in set(labels)}
    return np.array([numbers[label] for label in labels], dtype=float)[:, None]


def where_known(table: Table, columns: list[int], names: list[str], classes: list[str]) -> Array:
    """As `encoded`, but a row whose target is missing, or a table with none, gives NaN."""
    t = np.full((len(table), 1 if classes else len(names)), np.nan)
    if columns and (known := table.complete(columns)).any():
        t[known] = encoded(with_known(table, columns), columns, names, classes)
    return t
