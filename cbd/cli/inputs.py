"""From --steps, --until and an --inputs table to the arguments of a run."""

import re
from argparse import Namespace
from math import prod
from typing import Any

import numpy as np

from cbd.blocks import Array
from cbd.blocks.ticks import last_tick
from cbd.build.diagram import Diagram
from cbd.build.elements import element_names
from cbd.cli.console import note
from cbd.core.errors import DataError
from cbd.formats.files import is_model
from cbd.formats.model import load_model
from cbd.formats.tables import Advice, Table, read_table, some

DEFAULT_STEPS = 11
MOST_TICKS = 10**9
JITTER = 0.01  # of a tick: times are often saved with few digits
CLOCK = re.compile(r"(t|time) ?(\(s\)|\[s\])?", re.IGNORECASE)
ADVICE = Advice(header="--header", no_header="--no-header")


def run_arguments(d: Diagram, options: Namespace) -> dict[str, Any]:
    steps, inputs = options.steps, {}
    if options.inputs:
        inputs = read_inputs(d, options)
    elif d.inputs:
        raise DataError(
            f'"{d.name}" needs its inputs {", ".join(d.inputs)}. Give a table with --inputs, or '
            f"hold each with --set {next(iter(d.inputs))}=VALUE."
        )
    elif steps is None and options.until is None:
        steps = DEFAULT_STEPS
        note(f"running {steps} steps. Choose with --steps or --until.")
    arguments = {"steps": steps, "until": options.until, "inputs": inputs}
    return arguments | {name: getattr(options, name) for name in ("dt", "seed", "backend")}


def read_inputs(d: Diagram, options: Namespace) -> dict[str, Array]:
    """Each input's values, with a row for each tick."""
    if not d.inputs:
        raise DataError(f'"{d.name}" has no inputs for --inputs to feed.')
    table = read_table(options.inputs, options.header, advice=ADVICE)
    for text in table.notes:
        note(text)

    wanted = [each for name, node in d.inputs.items() for each in element_names(name, node.shape)]
    if is_model(options.file):
        wanted = network_columns(options.file, table, wanted)
        clock = None
    else:
        clock = time_column(table, wanted)
    columns = columns_for(table, wanted, clock)
    if unused := sorted(set(range(table.width)) - {clock, *columns}):
        note(f"{table.path}: no input reads {some([table.title(i) for i in unused])}.")

    values = table.numbers(columns)
    if clock is not None:
        values = values[rows_at_ticks(table, clock, options)]
    ends = np.cumsum([prod(node.shape) for node in d.inputs.values()])
    parts = zip(d.inputs.items(), np.split(values, ends[:-1], axis=1), strict=True)
    return {name: part.reshape(-1, *node.shape) for (name, node), part in parts}


def network_columns(file: str, table: Table, wanted: list[str]) -> list[str]:
    """The columns' names in a network's training, unless the table uses its inputs' names."""
    if set(wanted) & set(table.names or []):
        return wanted
    facts = load_model(file).facts
    if not facts.get("columns"):
        return wanted
    known: list[str] = facts.get("features") or facts["columns"]
    return known if len(known) == len(wanted) else wanted


def time_column(table: Table, wanted: list[str]) -> int | None:
    """The first column that is named as a time, and not as an input."""
    taken = {name.lower() for name in wanted}
    for column, name in enumerate(table.names or []):
        if CLOCK.fullmatch(name) and name.lower() not in taken:
            return column
    return None


def columns_for(table: Table, wanted: list[str], clock: int | None) -> list[int]:
    """By name. By place only with no header, or with one input and none of its names."""
    names = table.names or []
    if all(names.count(name) == 1 for name in wanted):
        return [names.index(name) for name in wanted]

    lower = [name.lower() for name in names]
    asked = [name.lower() for name in wanted]
    if len(set(asked)) == len(asked) and all(lower.count(name) == 1 for name in asked):
        return [lower.index(name) for name in asked]

    free = [i for i in range(table.width) if i != clock]
    one_input = len({name.partition("[")[0] for name in wanted}) == 1
    if len(free) == len(wanted) and not set(asked) & set(lower) and (one_input or not names):
        if names:
            note(f"{table.path}: took {some([names[i] for i in free])} for {some(wanted)}.")
        return free
    raise DataError(
        f"{table.path} must have one column for each of {some(wanted, 12)}: under those names, or "
        f"with no header, in that order. It has {some([table.title(i) for i in free], 12)}.",
        file=table.path,
    )


def rows_at_ticks(table: Table, clock: int, options: Namespace) -> Any:
    """With a time column, each row holds from its time until the next row's."""
    times = table.numbers([clock])[:, 0]
    if times[0] > 0 or (np.diff(times) <= 0).any():
        raise DataError(
            f"the times in {table.path} must start at 0, and rise from row to row.",
            file=table.path,
            column=clock + 1,
        )
    starts = np.round(times / options.dt)
    between = abs(times / options.dt - starts) > JITTER
    if between.any() or not np.diff(starts).all():
        shortest = np.diff(times).min(initial=options.dt)
        raise DataError(
            f"{table.path} has rows between ticks of {options.dt:g}, and inputs change only at "
            "ticks.",
            remedy=f"Give --dt {shortest:g}, or another that divides every time.",
            file=table.path,
            column=clock + 1,
        )
    last = starts[-1] if options.until is None else last_tick(options.until, options.dt)
    steps = last + 1 if options.steps is None else options.steps
    if steps > MOST_TICKS:
        raise DataError(f"a table feeds at most {MOST_TICKS:,} steps.", remedy="Run fewer.")
    return np.searchsorted(starts, np.arange(steps), side="right") - 1
