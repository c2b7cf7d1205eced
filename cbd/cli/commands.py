"""What each command does. Its docstring is its line of help."""

from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

import cbd
from cbd.blocks import Array
from cbd.build.elements import element_names
from cbd.cli.console import count, drafts, note
from cbd.cli.inputs import run_arguments
from cbd.cli.opening import numbers, open_diagram, settable, split
from cbd.formats.tables import write_table
from cbd.run.trace import SHOWN

MOST_RUNS = 10**7


def recording(d: cbd.Diagram, options: Namespace) -> dict[str, Any]:
    if not d.outputs and not options.record:
        raise cbd.DataError(f'"{d.name}" has no outputs. Name a block to watch with --record.')
    if Path(options.output or "").suffix.lower() not in ("", ".csv", ".txt"):
        raise cbd.DataError(f"-o writes CSV, so name a .csv file, not {options.output}.")
    return {"record": options.record, "stop": options.stop}


def run(options: Namespace) -> None:
    """Simulate it, and print or write its outputs."""
    d = open_diagram(options)
    trace = cbd.simulate(d, **run_arguments(d, options) | recording(d, options))
    with drafts(options, [], note):
        if options.plot:
            trace.plot(path=options.plot)
        if options.output:
            trace.to_csv(options.output)
    if not options.output:
        print(trace)
        if trace.steps > SHOWN and not options.plot:
            note("for every row, give -o FILE.csv.")


def check(options: Namespace) -> None:
    """List every fault in it or, if it has none, its schedule."""
    d = open_diagram(options)
    order = cbd.schedule(d, open=options.open)
    simulation = cbd.Simulation(d, dt=options.dt)
    if not d.inputs:
        simulation.step()  # a singular loop shows only in numbers
    print(order)
    loops = f", and {count(len(order.loops), 'algebraic loop')}" if order.loops else ""
    print(f'"{d.name}" has {count(len(order), "block")}{loops}. No fault was found.')
    if d.inputs and order.loops:
        note("whether the loops can be solved shows only in a run, which needs the inputs.")


def draw(options: Namespace) -> None:
    """Draw it as .svg, .png, .pdf, .dot or .html; with values, if a run is asked for."""
    d = open_diagram(options)
    runs = options.steps is not None or options.until is not None or options.inputs
    viewer = Path(options.output).suffix.lower() == ".html" and not d.inputs
    arguments = run_arguments(d, options) if runs or viewer or options.interpolate else None
    d = cbd.rewritten(d, dt=options.dt) if options.rewritten else d
    d = cbd.expand(d) if options.expand else d
    values = cbd.simulate(d, record=True, **arguments) if arguments else None
    cbd.draw(d, options.output, values, depth=options.depth, open=options.open, fold=options.fold)


def export(options: Namespace) -> None:
    """Write it as equations (.tex), code (.py, .c), an FMU (.fmu) or JSON (.json)."""
    cbd.export(open_diagram(options), options.output, dt=options.dt)
    if Path(options.output).suffix.lower() in (".py", ".c", ".fmu"):
        note(f"{options.output} ticks every {options.dt:g}, as --dt says.")


def sweep(options: Namespace) -> None:
    """Run it for every combination of some values, and list each run's last outputs."""
    d, grid = open_diagram(options), {}
    for name, text in (split(setting, "--vary") for setting in options.vary):
        if name in grid:
            raise cbd.DataError(f'"{name}" is varied twice. List its values in one --vary.')
        grid[name] = series(name, text)
        if name in d.names or name != "seed":
            node = settable(d, name)
            if not isinstance(node.block, cbd.State):
                d.replace(node, cbd.Parameter(np.zeros(node.shape)))
    if np.prod([float(len(values)) for values in grid.values()]) > MOST_RUNS:
        raise cbd.DataError(f"a sweep has at most {MOST_RUNS:,} runs.")
    runs = cbd.sweep(d, grid, final_only=True, **run_arguments(d, options) | recording(d, options))

    arrays = [*runs.parameters.items(), ("time", runs.end), *runs.items()]
    header = [n for name, x in arrays for n in element_names(name, x.shape[len(runs.shape) :])]
    header = distinct([*header, "error"])
    table = np.hstack([x.reshape(runs.end.size, -1) for _, x in arrays])
    errors = [str(runs.errors.get(at, "")) for at in np.ndindex(runs.shape)]
    if options.output:
        rows = (
            ["" if np.isnan(x) else x for x in row] + [e]
            for row, e in zip(table, errors, strict=True)
        )
        write_table(options.output, header, rows)
    else:
        width = max(12, *map(len, header))
        print(*(name.rjust(width) for name in header[:-1]))
        for row, error in zip(table, errors, strict=True):
            print(*(f"{x:{width}.6g}" for x in row), *error.splitlines()[:1])
    note(f"{count(len(table), 'run')}, of which {len(runs.errors)} failed.")
    if len(runs.errors) == len(table):
        raise cbd.SimulationError(errors[0])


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
