"""From --steps, --until and an --inputs table to the arguments of a run."""

import re
from argparse import Namespace
from collections.abc import Collection
from math import prod
from typing import Any

import numpy as np

from cbd.blocks import Array, Integrator, Wire
from cbd.blocks.ticks import last_tick
from cbd.build.diagram import Diagram
from cbd.build.elements import element_names
from cbd.build.functions import stack
from cbd.cli.console import count, note
from cbd.core.errors import DataError
from cbd.formats.files import is_model
from cbd.formats.matching import find_columns, require_columns
from cbd.formats.model import load_model
from cbd.formats.tables import Advice, Table, read_table, some
from cbd.formats.vocabularies import new_words, read_as_in_training, rows_of
from cbd.standard import lookup

DEFAULT_STEPS = 11
MOST_TICKS = 10**9
JITTER = 0.01  # of a tick: times are often saved with few digits
SECONDS = r"(s|secs?|seconds?)"
OTHER_UNITS = r"([mnuµμ]s|msec|milliseconds?|mins?|minutes?|h|hrs?|hours?|d|days?|years?)"
UNITS = rf"({SECONDS}|{OTHER_UNITS})"
# A time's name, once "Time (s)", "time_s" and "t/s" are all written as words with a blank between.
# After a bare t only some units count, as t_min is more often a temperature.
CLOCK = re.compile(
    rf"((elapsed|sim|simulation) ?)?time( ?stamp)?( in)? ?{UNITS}?|t( {SECONDS}| ms)?|seconds"
)
BRACKETED_CLOCK = re.compile(rf"t ?[(\[/] ?{UNITS} ?[)\]]?")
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
        return table, None, network_inputs(d, table, wanted, load_model(options.file).facts)

    found = find_columns(table, wanted) if table.names else []
    clock = time_column(table, set(found))
    columns = columns_for(d, table, wanted, clock)
    unused = note_unused(table, {clock, *columns})
    if unused and clock is None and looks_like_time(table, unused[0]):
        note(f"each row is one step. If {table.title(unused[0])} holds times, name it time.")
    return table, clock, table.numbers(columns)


def note_unused(table: Table, used: Collection[int | None]) -> list[int]:
    unused = [column for column in range(table.width) if column not in used]
    if unused:
        note(f"{table.path}: no input reads {some([table.title(i) for i in unused])}.")
    return unused


def by_input(d: Diagram, values: Array) -> dict[str, Array]:
    """Each input's rows, in its own shape."""
    ends = np.cumsum([prod(node.shape) for node in d.inputs.values()])
    parts = zip(d.inputs.items(), np.split(values, ends[:-1], axis=1), strict=True)
    return {name: part.reshape(-1, *node.shape) for (name, node), part in parts}


def network_inputs(d: Diagram, table: Table, wanted: list[str], facts: dict[str, Any]) -> Array:
    """Columns go by their names in training, unless the table uses the inputs' own names."""
    trained = facts.get("features") or facts.get("columns") or []
    has_own_names = set(find_columns(table, wanted)) != {None}
    if facts.get("columns") and len(trained) == len(wanted) and not has_own_names:
        wanted = trained
    columns = columns_for(d, table, wanted, None)
    note_unused(table, set(columns))

    vocabularies = facts.get("words") or [[] for _ in columns]
    if len(vocabularies) != len(columns):  # --set holds some of the inputs
        return table.numbers(columns)
    noted = len(table.notes)
    read_as_in_training(table, columns, vocabularies, facts)
    x = rows_of(table, columns, vocabularies)
    if not facts.get("gaps") and np.isnan(x).any():
        row, i = np.argwhere(np.isnan(x))[0]
        place = table.locate(row, columns[i])
        raise place.error(f"{place}: the value is missing.", "Fill it in.")
    for text in table.notes[noted:] + new_words(table, columns, vocabularies, x):
        note(text)
    return x


def time_column(table: Table, taken: set[int | None]) -> int | None:
    """The first column that is named as a time, and that no input has taken."""
    for column, name in enumerate(table.names or []):
        words = " ".join(re.findall(r"[^\W_]+", name.lower()))
        if column not in taken and (
            CLOCK.fullmatch(words) or BRACKETED_CLOCK.fullmatch(name.lower())
        ):
            if re.search(rf"(time| ){OTHER_UNITS}$", words):
                note(f"{table.path}: took {name} as it stands, so the diagram must use that unit.")
            return column
    return None


def looks_like_time(table: Table, column: int) -> bool:
    """Whether its numbers rise from row to row."""
    try:
        steps = np.diff(table.numbers([column])[:, 0])
    except DataError:
        return False
    return bool(len(steps) and (steps > 0).all())


def columns_for(d: Diagram, table: Table, wanted: list[str], clock: int | None) -> list[int]:
    """By name. By place only with no header, or with one input and none of its names."""
    free = [i for i in range(table.width) if i != clock]
    fits_by_place = len(free) == len(wanted)
    if table.names:
        is_one_input = len({name.partition("[")[0] for name in wanted}) == 1
        if not (fits_by_place and is_one_input and set(find_columns(table, wanted)) == {None}):
            return require_columns(table, wanted, needed_by=f'"{d.name}"')
        note(f"{table.path}: took {some([table.title(i) for i in free])} for {some(wanted)}.")
    elif not fits_by_place:
        raise DataError(
            f"{table.path} has {count(table.width, 'column')} and no header, but must have one "
            f"column for each of {some(wanted, 12)}, in that order.",
            remedy="Or name the columns in a first row, with time for a column of times.",
            file=table.path,
        )
    return free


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
