"""Turning --steps, --until and an --inputs table into the arguments of a run.

Without a column of times, each row of the table feeds one step. With one, each row holds from its
time on. If those times fall between ticks, or with --interpolate, the table cannot be fed step by
step, so it becomes part of the diagram: each input is replaced by a lookup of the time.
"""

import re
from argparse import Namespace
from collections.abc import Collection
from fractions import Fraction
from math import gcd, lcm, prod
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
MOST_VALUES = 10**8  # 800 MB, for a table whose rows are repeated at every tick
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
    """The keyword arguments for `simulate`. This may put the table into the diagram."""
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


def common_step(times: Array) -> float:
    """The longest step that divides every time, as the times are written."""
    exact = [Fraction(f"{time:.12g}") for time in times]
    return gcd(*(x.numerator for x in exact)) / lcm(*(x.denominator for x in exact))


def table_arguments(d: Diagram, options: Namespace) -> dict[str, Any]:
    """The arguments that the table settles: the inputs, or else the time at which to stop."""
    table, clock, values = read_inputs(d, options)
    if clock is None and not options.interpolate:
        return {"inputs": by_input(d, values)}

    if clock is None:
        times = options.dt * np.arange(len(values))
    else:
        times = read_times(table, clock, options.interpolate)
    if not options.interpolate and are_ticks(times, options.dt):
        return {"inputs": by_input(d, values_at_ticks(times, values, options))}
    if not options.interpolate and not moves_between_ticks(d):
        dt = common_step(times)
        raise DataError(
            f"{table.path} has rows between ticks of {options.dt:g}, and this run reads inputs "
            "only at ticks.",
            remedy=f"Give --dt {dt:.12g}, or another that divides every time; or --interpolate.",
            file=table.path,
        )

    follow_table(d, times, by_input(d, values), options.interpolate)
    if options.steps is not None or options.until is not None:
        return {}
    if times[-1] > MOST_TICKS * options.dt:
        raise DataError(f"a table feeds at most {MOST_TICKS:,} steps.", remedy="Run fewer.")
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
    if clock is None:
        require_no_lost_steps(table)
    unused = note_unused(table, {clock, *columns})
    if unused and clock is None and looks_like_time(table, unused[0]):
        note(f"each row is one step. If {table.title(unused[0])} holds times, name it time.")
    return table, clock, table.numbers(columns)


def require_no_lost_steps(table: Table) -> None:
    """Where each row is a step, skipping a row of missing values would make the rest early."""
    if not table.empty_rows:
        return
    is_double_spaced = len(table) > 2 and (np.diff(table.lines) == 2).all()
    if not is_double_spaced:
        row = table.empty_rows[0]
        raise DataError(
            f"{table.path}, row {row} is empty, so the values of one step may be missing.",
            remedy="Fill it in, or delete it.",
            file=table.path,
            row=row,
        )


def note_unused(table: Table, used: Collection[int | None]) -> list[int]:
    """Name the other columns in a note, and return them."""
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
    """The rows for a trained network, with its words and dates coded as in training.

    Columns go by their names in training, unless the table uses the inputs' own names.
    """
    trained = facts.get("features") or facts.get("columns") or []
    if facts.get("columns") and len(trained) == len(wanted) and not has_any(table, wanted):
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
        is_clock = CLOCK.fullmatch(words) or BRACKETED_CLOCK.fullmatch(name.lower())
        if is_clock and column not in taken:
            if re.search(rf"(time| ){OTHER_UNITS}$", words):
                note(f"{table.path}: took {name} as it stands, so the diagram must use that unit.")
            return column
    return None


def looks_like_time(table: Table, column: int) -> bool:
    """Whether a column's numbers rise from row to row."""
    try:
        values = table.numbers([column])[:, 0]
    except DataError:
        return False
    return len(values) > 1 and bool((values[1:] > values[:-1]).all())


def columns_for(d: Diagram, table: Table, wanted: list[str], clock: int | None) -> list[int]:
    """The column for each wanted name.

    Columns are matched by name. They are taken in order only if there is no header, or if there is
    just one input and the header has none of its names.
    """
    free = [i for i in range(table.width) if i != clock]
    fits_by_place = len(free) == len(wanted)
    if table.names:
        is_one_input = len({name.partition("[")[0] for name in wanted}) == 1
        if not (fits_by_place and is_one_input) or has_any(table, wanted):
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


def has_any(table: Table, names: list[str]) -> bool:
    """Whether the table has a column for at least one of the names."""
    return any(column is not None for column in find_columns(table, names))


def read_times(table: Table, clock: int, interpolate: bool) -> Array:
    times = table.numbers([clock])[:, 0]
    is_early = times[1:] <= times[:-1]
    if is_early.any():
        row = int(is_early.argmax()) + 1
        place = table.locate(row, clock)
        raise place.error(
            f"{place}: the times must rise from row to row, but {times[row]:.15g} follows "
            f"{times[row - 1]:.15g}."
        )
    if times[0] > 0 and not interpolate:
        place = table.locate(0, clock)
        raise place.error(
            f"{place}: the times must start at 0, not {times[0]:g}.",
            remedy="Add a row for time 0, or give --interpolate.",
        )
    if times[0] > 0:
        note(f"{table.path} starts at {times[0]:g}. Until then its first row holds.")
    return times


def are_ticks(times: Array, dt: float) -> bool:
    """Whether each time falls on a tick, and no two fall on the same one."""
    with np.errstate(all="ignore"):  # a time too large to divide is on no tick
        ticks = np.round(times / dt)
        return bool((abs(times / dt - ticks) <= JITTER).all() and np.diff(ticks).all())


def values_at_ticks(times: Array, values: Array, options: Namespace) -> Array:
    """A row for each step of the run. Each row of the table holds until the next one's time."""
    starts = np.round(times / options.dt)
    if options.steps is not None:
        steps = options.steps
    elif options.until is not None:
        steps = last_tick(options.until, options.dt) + 1
    else:
        steps = max(starts[-1], 0) + 1
    most = max(MOST_VALUES // values.shape[1], len(values))
    if steps > most:
        raise DataError(
            f"this table can feed at most {most:,} steps.",
            remedy="Run fewer, with a larger --dt or an earlier --until.",
        )
    edges = np.append(starts, steps).clip(0, steps).astype(int)
    return np.repeat(values, np.diff(edges), axis=0)


def moves_between_ticks(d: Diagram) -> bool:
    """Whether the diagram has a solver that can stop at any time."""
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
