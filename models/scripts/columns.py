"""Which columns of a table are inputs, targets and ids, in training and later."""

import re
from argparse import Namespace
from dataclasses import dataclass

import numpy as np

from cbd import DataError
from cbd.cli.console import count
from cbd.formats.dates import form_of_dates
from cbd.formats.matching import find_columns, require_columns
from cbd.formats.tables import Table, some
from cbd.models.saving.preparation import Facts
from cbd.models.scripts.kinds import Kind, is_read_as_text, kind_of, word_counts

Split = tuple[list[int], list[int]]  # the inputs, and the targets
# A column with such a title is the target wherever it stands. The earlier word wins.
TARGET_TITLES = [
    re.compile(rf"{word}(s|es)?", re.IGNORECASE)
    for word in (
        "target",
        "label",
        "class",
        "outcome",
        r"(target|label|class)[\W_]?(label|name|id)",
    )
]
FEW_CLASSES = 30  # up to this many, numbers or the rows' own names may be classes


@dataclass
class Roles:
    """What each column of a training table is for."""

    inputs: list[int]
    words: list[int]  # the inputs that hold words
    dates: dict[int, str]  # those that hold dates, and their forms
    targets: list[int]
    ids: list[int]  # no input, but carried through to the answers

    def facts(self, table: Table) -> Facts:
        """What `match` needs to find the same columns in another table."""
        roles = dict.fromkeys(self.inputs, "input") | dict.fromkeys(self.targets, "target")
        return {
            "features": [table.title(column) for column in self.inputs],
            "targets": [table.title(column) for column in self.targets],
            "dates": [self.dates.get(column, "") for column in self.inputs],
            "ids": [table.title(column) for column in self.ids],
            "roles": [roles.get(column, "ignored") for column in range(table.width)],
            "columns": table.names,
        }


def selected(table: Table, spec: str | None) -> list[int]:
    """The columns that an option such as --ignore names."""
    return [] if spec is None else table.select(spec)


def unclaimed(table: Table, options: Namespace) -> Split:
    """The columns that neither --ignore nor --target names, and those of --target."""
    ignored = selected(table, options.ignore)
    targets = selected(table, options.target)
    if both := set(ignored) & set(targets):
        raise DataError(f"--target and --ignore both name {table.title(min(both))}.")
    return sorted(set(range(table.width)) - {*ignored, *targets}), sorted(targets)


def choose(table: Table, options: Namespace, supervised: bool) -> Roles:
    """Give each column its role, and note those that are left out."""
    free, targets = unclaimed(table, options)
    kinds = [kind_of(table, column) for column in range(table.width)]
    kept = selected(table, options.keep)
    if clash := set(kept) - {*free, *targets}:
        raise DataError(f"--keep and --ignore both name {table.title(min(clash))}.")
    if not targets:
        candidates = [c for c in free if c not in kept and kinds[c] is not Kind.EMPTY]
        if supervised:
            targets = default_target(table, candidates, kinds, options.task)
        else:
            targets = default_labels(table, candidates, kinds)
    free = [column for column in free if column not in targets]
    if not supervised and len(targets) == 1 and kinds[targets[0]] is Kind.IDS:
        targets = []  # unique names are no classes

    inputs = [c for c in free if kinds[c] in (Kind.NUMBERS, Kind.WORDS) or c in kept]
    if not inputs:  # then perhaps it is a series in time
        inputs = [c for c in free if form_of_dates(table, c)]
    if not inputs and supervised:  # or each row's name calls up its pattern
        inputs = [c for c in free if kinds[c] is Kind.IDS and len(table) <= FEW_CLASSES]
    if not inputs:
        raise DataError(
            f"{table.path} has no column left for the inputs.",
            remedy="To learn from ids or free text, name their columns with --keep."
            if free
            else "",
        )
    unused = sorted(set(range(table.width)) - {*inputs, *targets})
    note_left_out(table, sorted(set(free) - set(inputs)), kinds)
    dates = {c: form for c in inputs if (form := form_of_dates(table, c))}
    texts = [c for c in inputs if kinds[c] is not Kind.NUMBERS and is_read_as_text(table, c)]
    return Roles(
        inputs=inputs,
        words=[column for column in texts if column not in dates],
        dates=dates,
        targets=targets,
        ids=[column for column in unused if kinds[column] is Kind.IDS],
    )


def titled_target(table: Table, candidates: list[int]) -> list[int]:
    """The column whose title says that it is the target, if there is one."""
    for pattern in TARGET_TITLES:
        if found := [column for column in candidates if pattern.fullmatch(table.title(column))]:
            return found[-1:]
    return []


def default_target(
    table: Table, candidates: list[int], kinds: list[Kind], task: str | None
) -> list[int]:
    """The column that is titled as a target, or else the last that holds no ids."""
    names_are_classes = len(table) <= FEW_CLASSES or task == "classification"
    usable = [
        column
        for column in candidates
        if kinds[column] is not Kind.IDS or (names_are_classes and not table.is_numeric(column))
    ]
    return titled_target(table, candidates) or usable[-1:]


def default_labels(table: Table, candidates: list[int], kinds: list[Kind]) -> list[int]:
    """The column that labels clusters: one titled as a target, or else a last column of words."""
    usable = [column for column in candidates if kinds[column] is not Kind.IDS]
    for column in titled_target(table, usable):
        if kinds[column] is Kind.WORDS or len(word_counts(table, column)) <= FEW_CLASSES:
            return [column]
    # Where every column holds words, nothing marks the last as other than an input.
    if usable and kinds[usable[-1]] is Kind.WORDS and Kind.NUMBERS in kinds:
        return usable[-1:]
    return []


def note_left_out(table: Table, columns: list[int], kinds: list[Kind]) -> None:
    if empty := [column for column in columns if kinds[column] is Kind.EMPTY]:
        table.notes.append(f"left out as empty: {listed(table, empty)}.")
    if ids := [column for column in columns if kinds[column] is Kind.IDS]:
        table.notes.append(
            f"left out as ids, names or free text: {listed(table, ids)}. "
            f"To learn from one, add --keep {ids[0] + 1}."
        )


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


def carried(table: Table, facts: Facts, used: list[int], options: Namespace) -> list[int]:
    """The unused columns that held ids in training, or hold them here."""
    if "ids" not in facts:  # the answers of a version 1 model have no such columns
        return []
    unused = sorted(set(unclaimed(table, options)[0]) - set(used))
    known = find_columns(table, list(dict.fromkeys(facts["ids"])), unused) if table.names else []
    return [column for column in unused if column in known or kind_of(table, column) is Kind.IDS]


def by_name(table: Table, facts: Facts, free: list[int]) -> Split:
    """The columns that have the names that they had in training."""
    inputs = require_columns(table, facts["features"], free, needed_by="the model")
    found = find_columns(table, facts["targets"], sorted(set(free) - set(inputs)))
    targets = [column for column in found if column is not None]
    return inputs, targets if len(targets) == len(found) else []


def by_place(table: Table, facts: Facts, free: list[int], options: Namespace) -> Split:
    """The columns are in training's order, with or without its target and its ignored ones."""
    fits: list[Split] = []
    for absent in ({"target", "ignored"}, {"ignored"}, {"target"}, set()):
        roles = [role for role in facts["roles"] if role not in absent]
        if len(roles) == len(free) and not (options.target and "target" in roles):
            role_of = dict(zip(free, roles, strict=True))
            inputs = [column for column in free if role_of[column] == "input"]
            targets = [column for column in free if role_of[column] == "target"]
            fits.append((inputs, targets))
    if not fits:
        too_many = len(free) > len(facts["features"])
        raise DataError(
            f"{table.path} has {count(len(free), 'column')} to use, but the model takes "
            f"{count(len(facts['features']), 'input')}: {some(facts['features'], 20)}.",
            remedy="Leave out the others with --ignore." if too_many else "",
        )
    if fits[0] != fits[-1] and not options.ignore:
        extra = [column for column in free if column not in fits[-1][0]]
        raise DataError(
            f"{table.path} has either the target or what training ignored. "
            f"Say which, with --target {numbered(fits[0][1])} or --ignore {numbered(extra)}."
        )
    if table.names != facts["columns"]:
        order = some(facts["features"], 8)
        table.notes.append(f"{table.path}: took the inputs in training's order: {order}.")
    return fits[0]


def numbered(columns: list[int]) -> str:
    """Columns as options take them, such as 1,64-70."""
    breaks = np.flatnonzero(np.diff(columns) != 1) + 1
    runs = np.split(np.add(columns, 1), breaks)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def listed(table: Table, columns: list[int]) -> str:
    """Columns for a message: by name, or else by number."""
    if table.names:
        return some([table.title(column) for column in columns])
    return f"{'columns' if len(columns) > 1 else 'column'} {numbered(columns)}"
