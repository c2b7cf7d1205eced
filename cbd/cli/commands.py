"""What each command does. Its docstring is its line of help."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

import cbd
from cbd.blocks import Array
from cbd.cli.inputs import run_arguments
from cbd.cli.opening import numbers, open_diagram, settable, split
from cbd.console import check_outputs, count
from cbd.elements import element_names
from cbd.formats.tables import write_table

MOST_RUNS = 10**7


def opened(options: Namespace) -> cbd.Diagram:
    check_outputs([options.output, options.plot], [options.file, options.inputs, *options.library])
    return open_diagram(options)


def recording(d: cbd.Diagram, options: Namespace) -> dict[str, Any]:
    if not d.outputs and not options.record:
        raise cbd.DataError(f'"{d.name}" has no outputs. Name a block to watch with --record.')
    return {"record": options.record, "stop": options.stop}


def run(options: Namespace) -> None:
    """Simulate it, and print or write its outputs."""
    d = opened(options)
    trace = cbd.simulate(d, **run_arguments(d, options) | recording(d, options))
    if options.plot:
        trace.plot(path=options.plot)
    if options.output:
        trace.to_csv(options.output)
        print(f"Wrote {count(trace.steps, 'row')} to {options.output}.")
    else:
        print(trace)


def check(options: Namespace) -> None:
    """List every fault in it or, if it has none, its schedule."""
    d = opened(options)
    order = cbd.schedule(d)
    simulation = cbd.Simulation(d, dt=options.dt)
    if not d.inputs:
        simulation.step()  # a singular loop shows only in numbers
    print(order)
    loops = f", and {count(len(order.loops), 'algebraic loop')}" if order.loops else ""
    print(f'"{d.name}" has {count(len(order), "block")}{loops}. No fault was found.')


def draw(options: Namespace) -> None:
    """Draw it as .svg, .png, .pdf, .dot or .html; with values, if a run is asked for."""
    d = opened(options)
    d = cbd.rewritten(d, dt=options.dt) if options.rewritten else d
    runs = options.steps is not None or options.until is not None or options.inputs
    viewer = Path(options.output).suffix.lower() == ".html" and not d.inputs
    arguments = run_arguments(d, options) if runs or viewer else None
    d = cbd.expand(d) if options.expand else d
    values = cbd.simulate(d, record=True, **arguments) if arguments else None
    cbd.draw(d, options.output, values, depth=options.depth, open=options.open, fold=options.fold)


def export(options: Namespace) -> None:
    """Write it as equations (.tex), code (.py, .c), an FMU (.fmu) or JSON (.json)."""
    cbd.export(opened(options), options.output, dt=options.dt)


def sweep(options: Namespace) -> None:
    """Run it for every combination of some values, and list each run's last outputs."""
    d, grid = opened(options), {}
    for name, text in (split(setting, "--vary") for setting in options.vary):
        grid[name] = series(name, text)
        if name in d.names or name != "seed":
            node = settable(d, name)
            if not isinstance(node.block, cbd.State):
                node.block = cbd.Parameter(np.zeros(node.shape))
                d.derived.clear()
    if np.prod([float(len(values)) for values in grid.values()]) > MOST_RUNS:
        raise cbd.DataError(f"a sweep has at most {MOST_RUNS:,} runs.")
    runs = cbd.sweep(d, grid, final_only=True, **run_arguments(d, options) | recording(d, options))

    arrays = [*runs.parameters.items(), ("time", runs.end), *runs.items()]
    header = [n for name, x in arrays for n in element_names(name, x.shape[len(runs.shape) :])]
    table = np.hstack([x.reshape(runs.end.size, -1) for _, x in arrays])
    errors = [str(runs.errors.get(at, "")) for at in np.ndindex(runs.shape)]
    if options.output:
        rows = (
            ["" if np.isnan(x) else x for x in row] + [e]
            for row, e in zip(table, errors, strict=True)
        )
        write_table(options.output, [*header, "error"], rows)
    else:
        width = max(12, *map(len, header))
        print(*(name.rjust(width) for name in header))
        for row, error in zip(table, errors, strict=True):
            print(*(f"{x:{width}.6g}" for x in row), *error.splitlines()[:1])
    print(f"{count(len(table), 'run')}, of which {len(runs.errors)} failed.")
    if len(runs.errors) == len(table):
        raise cbd.SimulationError(errors[0])


def series(name: str, text: str) -> Array:
    if ":" not in text:
        return np.atleast_1d(numbers(name, text))
    bounds = numbers(name, text.replace(":", ","))
    if bounds.shape != (3,) or not bounds[2].is_integer() or not 1 <= bounds[2] <= MOST_RUNS:
        raise cbd.DataError(f'a range is FIRST:LAST:COUNT, such as 0:5:11, not "{text}".')
    return np.linspace(bounds[0], bounds[1], int(bounds[2]))
