"""From --steps, --until and an --inputs table to the arguments of a run."""

import re
from argparse import Namespace
from math import prod
from typing import Any

import numpy as np

from cbd.blocks import Array, Integrator, Wire
from cbd.blocks.ticks import last_tick
from cbd.build.diagram import Diagram
from cbd.build.elements import element_names
from cbd.build.functions import stack
from cbd.cli.console import note
from cbd.core.errors import DataError
from cbd.formats.files import is_model
from cbd.formats.model import load_model
from cbd.formats.tables import Advice, Table, read_table, some
from cbd.standard import lookup

DEFAULT_STEPS = 11
MOST_TICKS = 10**9
JITTER = 0.01  # of a tick: times are often saved with few digits
CLOCK = re.compile(r"(t|time) ?(\(s\)|\[s\])?", re.IGNORECASE)
ADVICE = Advice(header="--header", no_header="--no-header")


def run_arguments(d: Diagram, options: Namespace) -> dict[str, Any]:
    """Inputs that change between ticks are put into the diagram itself, as lookups of the time."""
    arguments = {name: getattr(options, name) for name in ("steps", "until", "dt", "seed")}
    arguments["backend"] = options.backend
    if options.inputs:
        return arguments | table_arguments(d, options)
    if options.interpolate:
        raise DataError("--interpolate is for a table.", remedy="Give one with --inputs.")
    if d.inputs:
        raise DataError(
            f'"{d.name}" needs its inputs {", ".join(d.inputs)}. Give a table with --inputs, or '
            f"hold each with --set {next(iter(d.inputs))}=VALUE."
        )
    if options.steps is None and options.until is None:
        arguments["steps"] = DEFAULT_STEPS
        note(f"running {DEFAULT_STEPS} steps. Choose with --steps or --until.")
    return arguments


def table_arguments(d: Diagram, options: Namespace) -> dict[str, Any]:
    table, clock, values = read_inputs(d, options)
    if clock is None and not options.interpolate:
        return {"inputs": by_input(d, values)}

    if clock is None:
        times = options.dt * np.arange(len(values))
    else:
        times = read_times(table, clock, options.interpolate)
    if not options.interpolate and are_ticks(times, options.dt):
        return {"inputs": by_input(d, values[rows_at_ticks(times, options)])}
    if not options.interpolate and not moves_between_ticks(d):
        shortest = np.diff(times).min(initial=options.dt)
        raise DataError(
            f"{table.path} has rows between ticks of {options.dt:g}, and this run reads inputs "
            "only at ticks.",
            remedy=f"Give --dt {shortest:g}, or another that divides every time; or --interpolate.",
            file=table.path,
        )

    follow_table(d, times, by_input(d, values), options.interpolate)
    if options.steps is not None or options.until is not None:
        return {}
    require_few(times[-1] / options.dt)
    return {"until": max(float(times[-1]), 0)}


def read_inputs(d: Diagram, options: Namespace) -> tuple[Table, int | None, Array]:
    """The table, its time column if it has one, and the columns that the inputs read."""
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

    return table, clock, table.numbers(columns)


def by_input(d: Diagram, values: Array) -> dict[str, Array]:
    """Each input's rows, in its own shape."""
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


def read_times(table: Table, clock: int, interpolate: bool) -> Array:
    times = table.numbers([clock])[:, 0]
    if (np.diff(times) <= 0).any() or (times[0] > 0 and not interpolate):
        start = "" if interpolate else "start at 0, and "
        raise DataError(
            f"the times in {table.path} must {start}rise from row to row.",
            file=table.path,
            column=clock + 1,
        )
    if times[0] > 0:
        note(f"{table.path} starts at {times[0]:g}. Until then its first row holds.")
    return times


def are_ticks(times: Array, dt: float) -> bool:
    """Whether each time is a tick of its own."""
    ticks = np.round(times / dt)
    return bool((abs(times / dt - ticks) <= JITTER).all() and np.diff(ticks).all())


def rows_at_ticks(times: Array, options: Namespace) -> Any:
    """Each row holds from its time until the next row's."""
    starts = np.round(times / options.dt)
    last = starts[-1] if options.until is None else last_tick(options.until, options.dt)
    steps = last + 1 if options.steps is None else options.steps
    require_few(steps)
    return np.searchsorted(starts, np.arange(steps), side="right") - 1


def require_few(steps: float) -> None:
    if steps > MOST_TICKS:
        raise DataError(f"a table feeds at most {MOST_TICKS:,} steps.", remedy="Run fewer.")


def moves_between_ticks(d: Diagram) -> bool:
    """Whether it has a solver that can stop at any time."""
    is_adaptive = d.method in ("auto", "rk45", "stiff")
    return is_adaptive and any(isinstance(node.block, Integrator) for node in d.nodes)


def follow_table(d: Diagram, times: Array, rows: dict[str, Array], interpolate: bool) -> None:
    """Let a lookup of the time drive each input, which keeps its name."""
    for name, node in d.inputs.items():
        columns = rows[name].reshape(len(times), -1).T
        with d.on_behalf_of(node), d.instance(f"table of {node.name}"):
            if len(times) == 1:
                elements = [d.constant(column[0]) for column in columns]
            else:
                elements = [lookup(d.time, times, column, interpolate) for column in columns]
            signal = stack(elements).reshape(node.shape) if node.shape else elements[0]
        d.replace(node, Wire(), [signal.node])
