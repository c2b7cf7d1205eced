"""Which columns of a table are inputs and which are targets, in training and later."""

import re
from argparse import Namespace
from typing import Any

import numpy as np

from cbd import Array, DataError
from cbd.cli.console import count
from cbd.formats.dialect import quote
from cbd.formats.tables import Table, some

Facts = dict[str, Any]
Split = tuple[list[int], list[int]]  # the inputs, and the targets


def unclaimed(table: Table, options: Namespace) -> Split:
    """The columns that neither --ignore nor --target names, and those of --target."""
    ignored, targets = (
        [] if spec is None else table.select(spec) for spec in (options.ignore, options.target)
    )
    if both := set(ignored) & set(targets):
        raise DataError(f"--target and --ignore both name {table.title(min(both))}.")
    return sorted(set(range(table.width)) - {*ignored, *targets}), sorted(targets)


def choose(table: Table, options: Namespace, supervised: bool) -> Split:
    """The target is the last column by default. With no teacher, only text is taken for one."""
    inputs, targets = unclaimed(table, options)
    if inputs and not targets and (supervised or table.is_text(inputs[-1])):
        targets = [inputs.pop()]
    if not inputs:
        raise DataError(f"{table.path} has no column left for the inputs.")
    return inputs, targets


def described(table: Table, inputs: list[int], targets: list[int]) -> Facts:
    """What `match` needs to find the same columns in another table."""
    roles = dict.fromkeys(inputs, "input") | dict.fromkeys(targets, "target")
    return {
        "features": [table.title(column) for column in inputs],
        "targets": [table.title(column) for column in targets],
        "roles": [roles.get(column, "ignored") for column in range(table.width)],
        "columns": table.names,
    }


def looks_like_id(values: Array, title: str, first: bool) -> bool:
    """Whole numbers that hardly repeat, and that come first, count up or are named so."""
    named = re.search(r"(\b|_)(id|index|no|number)\b", title, re.IGNORECASE)
    placed = first or named or (np.diff(values) == 1).all()
    whole = placed and (values % 1 == 0).all()
    return bool(whole and len(np.unique(values)) > max(20, 0.9 * len(values)))


def match(table: Table, facts: Facts, options: Namespace) -> Split:
    """The columns that hold a model's inputs, and its targets if the table has them."""
    free, targets = unclaimed(table, options)
    if targets and len(targets) != len(facts["targets"]):
        expected = count(len(facts["targets"]), "target column")
        raise DataError(f"the model has {expected}, but --target names {len(targets)}.")
    # Under the very same header, places also tell apart columns that share a name.
    same = table.names == facts["columns"] and len(free) == table.width
    if table.names and facts["columns"] and not same:
        inputs, found = by_name(table, facts, free)
    else:
        inputs, found = by_place(table, facts, free, options)
    return inputs, targets or found


def by_name(table: Table, facts: Facts, free: list[int]) -> Split:
    titles = {column: table.title(column) for column in free}

    def find(name: str) -> int:
        found = [column for column, title in titles.items() if title == name]
        found = found or [c for c, title in titles.items() if title.lower() == name.lower()]
        if len(found) > 1 or facts["features"].count(name) > 1:
            raise DataError(
                f"{table.path}: {quote(name)} names several columns, here or in training. "
                "Give each column a name of its own."
            )
        return found[0] if found else -1

    inputs, targets = ([find(name) for name in facts[part]] for part in ("features", "targets"))
    if -1 in inputs:
        raise DataError(
            f"{table.path} has no column {quote(facts['features'][inputs.index(-1)])}, which the "
            f"model needs. It has {some([quote(title) for title in titles.values()], 20)}."
        )
    return inputs, [] if -1 in targets else targets


def by_place(table: Table, facts: Facts, free: list[int], options: Namespace) -> Split:
    """The columns are in training's order, with or without its target and its ignored ones."""
    fits: list[Split] = []
    for absent in ({"target", "ignored"}, {"ignored"}, {"target"}, set()):
        roles = [role for role in facts["roles"] if role not in absent]
        if len(roles) == len(free) and not (options.target and "target" in roles):
            inputs, targets = (
                [column for column, role in zip(free, roles, strict=True) if role == wanted]
                for wanted in ("input", "target")
            )
            fits.append((inputs, targets))
    if not fits:
        raise DataError(
            f"{table.path} has {count(len(free), 'column')} to use, but the model takes "
            f"{count(len(facts['features']), 'input')}: {some(facts['features'], 20)}."
            + " Leave out the others with --ignore."
            * (len(free) > len(facts["features"]))
        )
    if fits[0] != fits[-1] and not options.ignore:
        extra = [column for column in free if column not in fits[-1][0]]
        raise DataError(
            f"{table.path} has either the target or what training ignored. "
            f"Say which, with --target {numbered(fits[0][1])} or --ignore {numbered(extra)}."
        )
    if table.names != facts["columns"]:
        table.notes.append(f"{table.path}: matched columns by place, as only one file had names.")
    return fits[0]


def numbered(columns: list[int]) -> str:
    """Columns as options take them, such as 1,64-70."""
    runs = np.split(np.add(columns, 1), np.flatnonzero(np.diff(columns) != 1) + 1)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def listed(table: Table, columns: list[int]) -> str:
    if table.names:
        return some([table.title(column) for column in columns])
    return f"column{'s' * (len(columns) > 1)} {numbered(columns)}"
