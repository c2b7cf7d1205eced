"""Run it for every combination of some values, and list each run's last outputs."""

from argparse import ArgumentParser, Namespace
from collections import Counter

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


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser)
    arguments.add_settings(parser)
    arguments.add_run(parser)
    arguments.add_recording(parser)
    arguments.add_output(parser)
    parser.add_argument(
        "--vary",
        metavar="NAME=VALUES",
        action="append",
        required=True,
        help="1,2,5 or FIRST:LAST:COUNT",
    )
    add = parser.add_argument
    add("--plot", metavar="FILE", help="plot the last outputs against the first thing varied")
    add("--curves", action="store_true", help="plot each whole run against time instead")


def act(options: Namespace) -> None:
    d, grid = open_diagram(options), {}
    for name, text in (split(setting, "--vary") for setting in options.vary):
        if name in grid:
            raise cbd.DataError(f'"{name}" is varied twice. List its values in one --vary.')
        grid[name] = series(name, text)
        if is_tick(d, name):
            require_steady_inputs(options)
        elif name in d.names or name != "seed":
            node = settable(d, name)
            if not isinstance(node.block, cbd.State):
                d.replace(node, cbd.Parameter(np.zeros(node.shape)))
    if np.prod([float(len(values)) for values in grid.values()]) > MOST_RUNS:
        raise cbd.DataError(f"a sweep has at most {MOST_RUNS:,} runs.")
    if options.curves and not options.plot:
        raise cbd.DataError("--curves is for a plot.", remedy="Name its file with --plot.")
    settings = run_arguments(d, options) | recording(d, options)
    runs = cbd.sweep(d, grid, final_only=not options.curves, **settings)
    with drafts(options, [], note):
        if options.plot:
            runs.plot(path=options.plot)
        tabulate(runs, options.output)
    note(f"{count(runs.end.size, 'run')}, of which {len(runs.errors)} failed.")
    if len(runs.errors) == runs.end.size:
        raise cbd.SimulationError(str(next(iter(runs.errors.values()))))


def is_tick(d: cbd.Diagram, name: str) -> bool:
    """Whether a name means the time between ticks, as "dt" does unless it is a value's."""
    own = (d.names | aliases(d)).get(name)
    return name == "dt" and not (own and isinstance(own.block, Given | cbd.State | cbd.Input))


def require_steady_inputs(options: Namespace) -> None:
    if options.inputs and not options.interpolate:
        raise cbd.DataError(
            "a table's rows would fall at other times for each dt.", remedy="Give --interpolate."
        )


def tabulate(runs: cbd.Sweep, path: str | None) -> None:
    """Write a row for each run, or print them."""
    arrays = [*runs.parameters.items(), ("time", runs.end), *((x, runs.last(x)) for x in runs)]
    header = [n for name, x in arrays for n in element_names(name, x.shape[len(runs.shape) :])]
    header = distinct([*header, "error"])
    table = np.hstack([x.reshape(runs.end.size, -1) for _, x in arrays])
    errors = [str(runs.errors.get(at, "")) for at in np.ndindex(runs.shape)]
    if path:
        rows = (
            ["" if np.isnan(x) else x for x in row] + [e]
            for row, e in zip(table, errors, strict=True)
        )
        write_table(path, header, rows)
    else:
        width = max(12, *map(len, header))
        print(*(name.rjust(width) for name in header[:-1]))
        for row, error in zip(table, errors, strict=True):
            print(*(f"{x:{width}.6g}" for x in row), *error.splitlines()[:1])


def distinct(names: list[str]) -> list[str]:
    """A varied state is often an output too, and its two columns need two names."""
    uses: Counter[str] = Counter()
    result = []
    for name in names:
        uses[name] += 1
        result.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return result


def series(name: str, text: str) -> Array:
    if ":" not in text:
        return np.atleast_1d(numbers(name, text))
    bounds = numbers(name, text.replace(":", ","))
    if bounds.shape != (3,) or not bounds[2].is_integer() or not 1 <= bounds[2] <= MOST_RUNS:
        raise cbd.DataError(f'a range is FIRST:LAST:COUNT, such as 0:5:11, not "{text}".')
    if not np.isfinite(bounds).all():
        raise cbd.DataError(f'a range has finite ends, unlike "{text}".')
    return np.linspace(bounds[0], bounds[1], int(bounds[2]))
