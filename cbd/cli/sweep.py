"""Run a diagram for many values, and list each run's last outputs.

Example:  cbd sweep pid.drawio --vary Kp=1:8:8 --vary Ki=1,2,4 --until 10 --dt 0.01
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from math import prod

import numpy as np

import cbd
from cbd.blocks import Array, Given
from cbd.build.elements import element_names
from cbd.build.naming import aliases
from cbd.cli import arguments
from cbd.cli.arguments import recording
from cbd.cli.console import count, drafts, note
from cbd.cli.inputs import run_arguments
from cbd.cli.opening import numbers, open_diagram, settable, split
from cbd.formats.tables import write_table

MOST_RUNS = 10**7
USAGE = "FILE --vary NAME=VALUES [options]"


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser)
    arguments.add_run(parser)
    add = parser.add_argument
    add(
        "--vary",
        metavar="NAME=VALUES",
        action="append",
        required=True,
        help="the values to try: a list such as 1,2,5, or FIRST:LAST:COUNT such as 0:5:11; "
        "repeat it to try every combination",
    )
    arguments.add_output(parser, "save a row for each run in a .csv file")
    add("--plot", metavar="FILE", help="plot the last outputs against the first --vary")
    add("--curves", action="store_true", help="with --plot: plot each whole run against time")


def act(options: Namespace) -> None:
    d = open_diagram(options)
    grid = read_grid(d, options)
    if options.curves and not options.plot:
        raise cbd.DataError("--curves is for a plot.", remedy="Name its file with --plot.")
    settings = run_arguments(d, options) | recording(d, options)
    runs = cbd.sweep(d, grid, final_only=not options.curves, **settings)
    tally = f"{count(runs.end.size, 'run')}, of which {len(runs.errors)} failed."
    if len(runs.errors) == runs.end.size:  # so any earlier results are worth more than these
        note(tally)
        raise cbd.SimulationError(str(next(iter(runs.errors.values()))))
    with drafts(options, [], note):
        if options.plot:
            runs.plot(path=options.plot)
        tabulate(runs, options.output)
    note(tally)


def read_grid(d: cbd.Diagram, options: Namespace) -> dict[str, Array]:
    """The values of each --vary. The constants and inputs that they name become Parameters."""
    grid = {}
    for setting in options.vary:
        name, text = split(setting, "--vary")
        if name in grid:
            raise cbd.DataError(f'"{name}" is varied twice. List its values in one --vary.')
        grid[name] = series(name, text)
        if prod(map(len, grid.values())) > MOST_RUNS:
            raise cbd.DataError(f"a sweep has at most {MOST_RUNS:,} runs.")
        if is_tick(d, name):
            require_steady_inputs(options)
        elif name in d.names or name != "seed":
            node = settable(d, name)
            if not isinstance(node.block, cbd.State):
                d.replace(node, cbd.Parameter(np.zeros(node.shape)))
    return grid


def is_tick(d: cbd.Diagram, name: str) -> bool:
    """Whether a name means the time step. "dt" does, unless the diagram has its own "dt"."""
    own = (d.names | aliases(d)).get(name)
    return name == "dt" and not (own and isinstance(own.block, Given | cbd.State | cbd.Input))


def require_steady_inputs(options: Namespace) -> None:
    if options.inputs and not options.interpolate:
        raise cbd.DataError(
            "a table's rows would fall at other times for each dt.", remedy="Give --interpolate."
        )


def tabulate(runs: cbd.Sweep, path: str | None) -> None:
    """Write a row for each run, or print them."""
    columns = [*runs.parameters.items(), ("time", runs.end)]
    columns += [(name, runs.last(name)) for name in runs]
    header = []
    for name, values in columns:
        header += element_names(name, values.shape[len(runs.shape) :])
    header = distinct([*header, "error"])
    table = np.hstack([values.reshape(runs.end.size, -1) for _, values in columns])
    errors = [str(runs.errors.get(at, "")) for at in np.ndindex(runs.shape)]
    if path:
        write_table(path, header, map(cells, table, errors))
    else:
        width = max(12, *map(len, header))
        print(*(name.rjust(width) for name in header[:-1]))
        for row, error in zip(table, errors, strict=True):
            print(*(f"{x:{width}.6g}" for x in row), *error.splitlines()[:1])


def cells(row: Array, error: str) -> list[object]:
    """A run that failed has blanks for its outputs."""
    return [*("" if np.isnan(x) else x for x in row), error]


def distinct(names: list[str]) -> list[str]:
    """A varied state is often an output too, and its two columns need two names."""
    uses: Counter[str] = Counter()
    result = []
    for name in names:
        uses[name] += 1
        result.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return result


def series(name: str, text: str) -> Array:
    """The values that "1,2,5" or "0:5:11" stands for."""
    if ":" not in text:
        return np.atleast_1d(numbers(name, text))
    bounds = numbers(name, text.replace(":", ","))
    if bounds.shape != (3,) or not bounds[2].is_integer() or not 1 <= bounds[2] <= MOST_RUNS:
        raise cbd.DataError(f'a range is FIRST:LAST:COUNT, such as 0:5:11, not "{text}".')
    if not np.isfinite(bounds).all():
        raise cbd.DataError(f'a range has finite ends, unlike "{text}".')
    return np.linspace(bounds[0], bounds[1], int(bounds[2]))
