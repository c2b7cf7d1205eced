"""Compare the outputs of students' diagrams with those of a reference.

Each file is run in the same way as the reference, and gets a verdict such as
right, wrong or faulty.

Example:  cbd mark solution.drawio handed-in --until 10 --dt 0.1 -o marks.csv
"""

import os
import sys
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from unittest.mock import patch

import cbd
from cbd.cli import arguments
from cbd.cli.arguments import recording
from cbd.cli.console import check_outputs, count, drafts, note
from cbd.cli.inputs import run_arguments
from cbd.cli.marking.comparing import Answer, Difference
from cbd.cli.marking.forbidding import forbidden_kinds
from cbd.cli.marking.judging import Assignment, Mark
from cbd.cli.marking.submissions import find_submissions, is_program, printable
from cbd.cli.opening import is_python, open_diagram
from cbd.formats.fmu.archive import BUILT
from cbd.formats.tables import write_table

HEADER = ["file", "verdict", "output", "time", "expected", "found", "detail"]
LEAST_SECONDS = 10
LEAST_MEGABYTES = 1000
LEEWAY = 20  # how many times as long as the reference a submission may take
MEGABYTE = 10**6
USAGE = "REFERENCE FILE... [options]"


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser, metavar="REFERENCE")
    arguments.add_run(parser)
    arguments.add_output(parser, "save the verdicts in a .csv file")
    add = parser.add_argument
    add("submissions", metavar="FILE", nargs="+", help="a student's file, or a folder of them")
    add("--plot", metavar="FILE", help="plot the reference's outputs")
    add(
        "--forbid",
        metavar="BLOCK",
        action="append",
        default=[],
        help="a kind of block that students may not use, such as Integrator",
    )
    add(
        "--tolerance",
        type=float,
        default=1e-6,
        metavar="X",
        help="the difference allowed, as a fraction of the output's size (default: 1e-6)",
    )
    add(
        "--abs-tolerance",
        type=float,
        metavar="X",
        help="a fixed difference that is allowed as well (default: at most 1e-12)",
    )
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help=f"the time that one file may take (default: at least {LEAST_SECONDS})",
    )
    add(
        "--memory",
        type=float,
        metavar="MB",
        help=f"the memory that one file may take (default: at least {LEAST_MEGABYTES})",
    )
    add(
        "--with-folder",
        action="store_true",
        help="let a drawing use the classes of the other drawings in its folder",
    )
    add(
        "--run-code",
        action="store_true",
        help="also run students' Python files and FMUs, which can do anything that you can",
    )


# A progress bar may start a Python process too. It must not import from the students' folder.
@patch.dict(os.environ, PYTHONSAFEPATH="1")
def act(options: Namespace) -> None:
    require_sensible(options)
    forbidden = forbidden_kinds(options.forbid)
    files = find_submissions(options.submissions, own=[options.file, *options.library])
    check_outputs([options.output, options.plot], files)
    if not options.run_code:
        require_apart(options.file, files)

    began = time.monotonic()
    with helpers_last(options.file):
        d = open_diagram(options)
        trace = cbd.simulate(d, **run_arguments(d, options) | recording(d, options))
    seconds = time.monotonic() - began
    if not trace.steps:
        raise cbd.DataError("a run of no steps leaves nothing to compare.")
    options.method = d.method
    answer = Answer(trace, options.tolerance, options.abs_tolerance)

    with drafts(options, [], note):
        if options.plot:  # first, so that a mistake in its name does not waste the marking
            trace.plot(path=options.plot)
        marks = mark_all(Assignment(options, d.name, answer, forbidden, BUILT), files, seconds)
        if options.output:
            write_table(options.output, HEADER, (row(file, marks[file]) for file in files))
    if not options.output:
        width = max(map(len, files))
        for file in files:
            name, verdict, *_, detail = row(file, marks[file])
            print(f"{name:{width}}  {verdict:9}  {detail}".rstrip())
    tally = Counter(mark.verdict for mark in marks.values()).most_common()
    print(f"{count(len(files), 'file')}: {', '.join(f'{n} {verdict}' for verdict, n in tally)}.")


def require_apart(reference: str, files: list[str]) -> None:
    """A Python reference imports from its own folder, so no student's Python may lie there."""
    if not is_python(reference):
        return
    own = Path(reference).resolve()
    for file in filter(is_python, files):
        path = Path(file).absolute()
        module = path.parent if path.stem == "__init__" else path
        if module.parent.resolve() == own.parent and path.resolve() != own:
            raise cbd.DataError(
                f"{reference} could import and run {printable(file)}, which lies in its folder.",
                remedy="Keep the reference and the students' files in different folders.",
            )


@contextmanager
def helpers_last(reference: str) -> Iterator[None]:
    """Search the reference's folder last, so that a random.py there cannot hide Python's own."""
    before = sys.path.copy()
    if is_python(reference):
        sys.path.append(str(Path(reference).resolve().parent))
    try:
        yield
    finally:
        sys.path[:] = before


def require_sensible(options: Namespace) -> None:
    tolerances = {"--tolerance": options.tolerance, "--abs-tolerance": options.abs_tolerance}
    for name, value in tolerances.items():
        if value is not None and not 0 <= value < inf:
            raise cbd.DataError(f"{name} is a number from 0 up, not {value:g}.")
    limits = {"--timeout": options.timeout, "--memory": options.memory}
    for name, value in limits.items():
        if value is not None and not 0 < value < inf:
            raise cbd.DataError(f"{name} is a number above 0, not {value:g}.")


def mark_all(assignment: Assignment, files: list[str], seconds: float) -> dict[str, Mark]:
    """Give each file its Mark. `seconds` is how long the reference took."""
    # No other command should wait for these to load.
    import psutil
    from tqdm import tqdm

    from cbd.cli.marking.workers import Failure, Limits, run_all

    options = assignment.options
    timeout = options.timeout or max(LEAST_SECONDS, round(LEEWAY * seconds))
    in_use = psutil.Process().memory_info().rss // MEGABYTE
    memory = options.memory or max(LEAST_MEGABYTES, 4 * in_use)
    failures = {
        Failure.TIME: Mark("too slow", f"it took more than {timeout:g} s. See --timeout."),
        Failure.MEMORY: Mark("too large", f"it took more than {memory:g} MB. See --memory."),
        Failure.CRASH: Mark("failed", "it crashed the process that ran it."),
    }

    marks = dict.fromkeys(files, Mark("not run", "it is code, which only --run-code runs."))
    allowed = [file for file in files if options.run_code or not is_program(file)]
    results = run_all(assignment.mark, allowed, Limits(timeout, memory * MEGABYTE), is_program)
    for file, result in tqdm(results, total=len(allowed), unit="file", leave=False, disable=None):
        marks[file] = failures[result] if isinstance(result, Failure) else result
    return marks


def row(file: str, mark: Mark) -> list[object]:
    difference = mark.difference or [""] * len(Difference._fields)
    return [printable(file), mark.verdict, *difference, printable(mark.detail)]
