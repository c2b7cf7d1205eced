"""Run students' files as the reference is run, and say which give its outputs."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path

import cbd
from cbd.cli import arguments
from cbd.cli.arguments import recording
from cbd.cli.console import check_outputs, count, drafts, note
from cbd.cli.inputs import run_arguments
from cbd.cli.marking.comparing import Answer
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
LONGEST_DETAIL = 2000  # characters
MEGABYTE = 10**6


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser, metavar="REFERENCE")
    add = parser.add_argument
    add("submissions", metavar="FILE", nargs="+", help="a student's file, or a folder of them")
    arguments.add_settings(parser)
    arguments.add_run(parser)
    arguments.add_recording(parser)
    arguments.add_output(parser)
    add("--plot", metavar="FILE", help="plot the reference's outputs")
    add("--forbid", metavar="BLOCK", action="append", default=[], help="such as Integrator")
    add("--tolerance", type=float, default=1e-6, metavar="X", help="relative; default: 1e-6")
    add("--abs-tolerance", type=float, metavar="X", help="added to that; default: 1e-12")
    add("--timeout", type=float, metavar="SECONDS", help=f"for a file; default: {LEAST_SECONDS}")
    add("--memory", type=float, metavar="MB", help=f"for a file; default: {LEAST_MEGABYTES}")
    add("--with-folder", action="store_true", help="a file may use classes drawn in its folder")
    add("--run-code", action="store_true", help="run students' Python and FMUs, with your rights")


def act(options: Namespace) -> None:
    require_sensible(options)
    forbidden = forbidden_kinds(options.forbid)
    files = find_submissions(options.submissions, own=[options.file, *options.library])
    check_outputs([options.output, options.plot], files)

    began = time.monotonic()
    with helpers_last(options.file):
        d = open_diagram(options)
        trace = cbd.simulate(d, **run_arguments(d, options) | recording(d, options))
    seconds = time.monotonic() - began
    if not trace.steps:
        raise cbd.DataError("a run of no steps leaves nothing to compare.")
    options.method = d.method
    answer = Answer(trace, options.tolerance, options.abs_tolerance)

    marks = mark_all(Assignment(options, d.name, answer, forbidden, BUILT), files, seconds)
    with drafts(options, [], note):
        if options.plot:
            trace.plot(path=options.plot)
        if options.output:
            write_table(options.output, HEADER, (row(file, marks[file]) for file in files))
    if not options.output:
        width = max(map(len, files))
        for file in files:
            name, verdict, *_, detail = row(file, marks[file])
            print(f"{name:{width}}  {verdict:9}  {detail}".rstrip())
    tally = Counter(mark.verdict for mark in marks.values()).most_common()
    print(f"{count(len(files), 'file')}: {', '.join(f'{n} {verdict}' for verdict, n in tally)}.")


@contextmanager
def helpers_last(reference: str) -> Iterator[None]:
    """Let a reference import its helpers, but no student's random.py in the place of Python's."""
    before = sys.path.copy()
    if is_python(reference):
        sys.path.append(str(Path(reference).resolve().parent))
    try:
        yield
    finally:
        sys.path[:] = before


def require_sensible(options: Namespace) -> None:
    for name in ("tolerance", "abs_tolerance", "timeout", "memory"):
        value = getattr(options, name)
        is_limit = name in ("timeout", "memory")
        if value is not None and (not 0 <= value < inf or (is_limit and value == 0)):
            least = "above 0" if is_limit else "from 0 up"
            raise cbd.DataError(f"--{name.replace('_', '-')} is a number {least}, not {value:g}.")


def mark_all(assignment: Assignment, files: list[str], seconds: float) -> dict[str, Mark]:
    """`seconds` is how long the reference took."""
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
    detail = printable(mark.detail)
    if len(detail) > LONGEST_DETAIL:
        detail = detail[:LONGEST_DETAIL] + " ..."
    return [printable(file), mark.verdict, *(mark.difference or [""] * 4), detail]
