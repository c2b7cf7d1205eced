"""From --steps, --until and an --inputs table to the arguments of a run."""

import sys
from argparse import Namespace
from math import prod
from typing import Any

import numpy as np

from cbd.blocks import Array
from cbd.clock import ROUNDING, last_tick
from cbd.diagram import Diagram
from cbd.elements import element_names
from cbd.errors import DataError
from cbd.files import is_model
from cbd.formats.model import load_model
from cbd.formats.tables import Table, read_table

DEFAULT_STEPS = 11


def note(text: str) -> None:
    print("Note:", text, file=sys.stderr)


def run_arguments(d: Diagram, options: Namespace) -> dict[str, Any]:
    if not 0 < options.dt < np.inf:
        raise DataError(f"--dt must be a time above 0, not {options.dt}.")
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
    table = read_table(options.inputs)
    for text in table.notes:
        note(text)
    names = table.names or []
    clock = names.index("time") if "time" in names and "time" not in wanted else None
    if is_model(options.file) and not set(wanted) & set(names):
        facts = load_model(options.file).facts  # a network knows its columns by their own names
        known = facts.get("features") or facts.get("columns") or []
        wanted = known if facts.get("columns") and len(known) == len(wanted) else wanted
    values = table.numbers(columns_for(table, wanted, clock))
    if clock is not None:
        values = at_ticks(table, table.numbers([clock])[:, 0], values, options)
    ends = np.cumsum([prod(node.shape) for node in d.inputs.values()])
    parts = zip(d.inputs.items(), np.split(values, ends[:-1], axis=1), strict=True)
    return {name: part.reshape(-1, *node.shape) for (name, node), part in parts}


def columns_for(table: Table, wanted: list[str], clock: int | None) -> list[int]:
    """By name. By place only with no header, or with one input and none of its names."""
    names, free = table.names or [], [i for i in range(table.width) if i != clock]
    if all(names.count(name) == 1 for name in wanted):
        return [names.index(name) for name in wanted]
    one_input = len({name.partition("[")[0] for name in wanted}) == 1
    if len(free) == len(wanted) and not set(wanted) & set(names) and (one_input or not names):
        return free
    shown = ", ".join(wanted[:12]) + ", ..." * (len(wanted) > 12)
    raise DataError(
        f"{table.path} must have one column for each of {shown}: under those names, or "
        f"with no header, in that order. It has {', '.join(map(table.title, free[:12]))}."
    )


def at_ticks(table: Table, times: Array, values: Array, options: Namespace) -> Array:
    """With a `time` column, each row holds from its time until the next row's."""
    if times[0] > 0 or (np.diff(times) <= 0).any():
        raise DataError(f"the times in {table.path} must start at 0, and rise from row to row.")
    end = times[-1] if options.until is None else options.until
    ticks = np.arange(last_tick(end, options.dt) + 1 if options.steps is None else options.steps)
    rows = np.searchsorted(times, ticks * options.dt * (1 + ROUNDING), side="right") - 1
    if (np.diff(rows) > 1).any():
        raise DataError(
            f"{table.path} has rows between ticks of {options.dt:g}, which would be passed over. "
            f"Give --dt {np.diff(times).min():g}."
        )
    return np.asarray(values[rows])
