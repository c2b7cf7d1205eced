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
from cbd.formats.tables import Table, read_table, some

DEFAULT_STEPS = 11
MOST_TICKS = 10**9
JITTER = 0.01  # of a tick: times are often saved with few digits
CLOCK = re.compile(r"(t|time) ?(\(s\)|\[s\])?", re.IGNORECASE)
OTHERS_ADVICE = re.compile(r" Leave out such rows.*|, or leave the column out[^.]*")  # train-nn's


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
    if not d.inputs:
        raise DataError(f'"{d.name}" has no inputs for --inputs to feed.')
    wanted = [each for name, node in d.inputs.items() for each in element_names(name, node.shape)]
    table = read_table(options.inputs, options.header)
    for text in table.notes:
        note(text)
    names, clock = table.names or [], None
    if not is_model(options.file):
        spare = (i for i, name in enumerate(names) if name.lower() not in map(str.lower, wanted))
        clock = next((i for i in spare if CLOCK.fullmatch(names[i])), None)
    elif not set(wanted) & set(names):
        facts = load_model(options.file).facts  # a network knows its columns by their own names
        known = facts.get("features") or facts.get("columns") or []
        wanted = known if facts.get("columns") and len(known) == len(wanted) else wanted
    columns = columns_for(table, wanted, clock)
    if unused := sorted(set(range(table.width)) - {clock, *columns}):
        note(f"{table.path}: no input reads {some([table.title(i) for i in unused])}.")
    values = numbers_in(table, columns)
    if clock is not None:
        values = values[rows_at_ticks(table, numbers_in(table, [clock])[:, 0], options)]
    ends = np.cumsum([prod(node.shape) for node in d.inputs.values()])
    parts = zip(d.inputs.items(), np.split(values, ends[:-1], axis=1), strict=True)
    return {name: part.reshape(-1, *node.shape) for (name, node), part in parts}


def columns_for(table: Table, wanted: list[str], clock: int | None) -> list[int]:
    """By name. By place only with no header, or with one input and none of its names."""
    names, free = table.names or [], [i for i in range(table.width) if i != clock]
    if all(names.count(name) == 1 for name in wanted):
        return [names.index(name) for name in wanted]
    lower, asked = [name.lower() for name in names], [name.lower() for name in wanted]
    if len(set(asked)) == len(asked) and all(lower.count(name) == 1 for name in asked):
        return [lower.index(name) for name in asked]
    one_input = len({name.partition("[")[0] for name in wanted}) == 1
    if len(free) == len(wanted) and not set(asked) & set(lower) and (one_input or not names):
        if names:
            note(f"{table.path}: took {some([names[i] for i in free])} for {some(wanted)}.")
        return free
    shown = ", ".join(wanted[:12]) + ", ..." * (len(wanted) > 12)
    raise DataError(
        f"{table.path} must have one column for each of {shown}: under those names, or "
        f"with no header, in that order. It has {', '.join(map(table.title, free[:12]))}."
    )


def numbers_in(table: Table, columns: list[int]) -> Array:
    try:
        return table.numbers(columns)
    except DataError as error:
        raise DataError(OTHERS_ADVICE.sub("", str(error))) from None


def rows_at_ticks(table: Table, times: Array, options: Namespace) -> Any:
    """With a time column, each row holds from its time until the next row's."""
    if times[0] > 0 or (np.diff(times) <= 0).any():
        raise DataError(f"the times in {table.path} must start at 0, and rise from row to row.")
    starts = np.round(times / options.dt)
    between = abs(times / options.dt - starts) > JITTER
    if between.any() or not np.diff(starts).all():
        raise DataError(
            f"{table.path} has rows between ticks of {options.dt:g}, and inputs change only at "
            f"ticks. Give --dt {np.diff(times).min(initial=options.dt):g}, or another that "
            "divides every time."
        )
    last = starts[-1] if options.until is None else last_tick(options.until, options.dt)
    steps = last + 1 if options.steps is None else options.steps
    if steps > MOST_TICKS:
        raise DataError(f"a table feeds at most {MOST_TICKS:,} steps. Run fewer.")
    return np.searchsorted(starts, np.arange(steps), side="right") - 1
