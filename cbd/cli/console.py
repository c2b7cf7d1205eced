"""What every command shares: a mistake ends in a short message, and no input is overwritten."""

import glob
import io
import os
import re
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from tempfile import TemporaryDirectory

from cbd.backends.choice import RUNS_ONCE
from cbd.core.errors import DataError, DiagramError, SimulationError
from cbd.formats.atomic import is_device, replacing
from cbd.formats.sources import split_sheet

SEVERAL_FILES = ("data", "library")  # the options that take a list of files
OUTPUTS = ("output", "draw", "plot", "weights")  # and those that name a file to write
INTERRUPTED = 130  # the exit status after Ctrl-C
CLOSED_PIPE = 141  # and after a reader such as `head` has had enough


def execute(
    parser: ArgumentParser, action: Callable[[Namespace], None], argv: Sequence[str] | None
) -> int:
    """Parse the arguments, act on them, and return the exit status."""
    given = sys.argv[1:] if argv is None else argv
    # A blank keeps argparse from taking the row -1,1,1 for an option.
    words = [" " + word if re.fullmatch(r"-[\d.].*", word) else word for word in given]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = parser.parse_intermixed_args(words)
        expand_wildcards(options)
        context = copy_context()
        context.run(RUNS_ONCE.set, True)
        context.run(action, options)
        sys.stdout.flush()
        return 0
    except (DataError, DiagramError, SimulationError) as error:
        message = str(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting fails too
        return CLOSED_PIPE
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except MemoryError:
        message = "there is not enough memory. Use less data, or a smaller model."
    except ImportError as error:
        message = f"a library could not be loaded ({error}). Is memory short, or is it missing?"
    except KeyboardInterrupt:
        print(f"{parser.prog}: interrupted.", file=sys.stderr)
        return INTERRUPTED
    print(f"{parser.prog}: {message}", file=sys.stderr)
    return 1


def expand_wildcards(options: Namespace) -> None:
    """Turn *.csv into the files that it matches, which the shells of Windows leave to a program."""
    for name, words in vars(options).items():
        if name in SEVERAL_FILES:
            setattr(options, name, [file for word in words for file in matches(word)])


def matches(word: str) -> list[str]:
    """The files that a word with * or ? stands for, in order, or else the word itself."""
    # With no letter beside it, ? is an unknown pixel or value, as in the probe ##??.
    wild = "*" in word or ("?" in word and any(map(str.isalpha, word)))
    if not wild or os.path.exists(word):  # noqa: PTH110
        return [word]
    pattern = word.replace("[", "[[]")  # on Windows, a bracket is only part of a name
    return sorted(glob.glob(pattern)) or [word]  # noqa: PTH207


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any work is done, an output that cannot be written or would lose a file."""
    files = [split_sheet(name)[0] for name in inputs if name]
    sources = [Path(name) for name in files if os.path.exists(name)]  # noqa: PTH110
    sources += [file for folder in sources if folder.is_dir() for file in folder.iterdir()]
    targets: set[Path] = set()
    for name in filter(None, outputs):
        target = Path(name).resolve()
        if target in targets:
            raise DataError(f"two outputs would both be written to {target}.")
        targets.add(target)
        if target.is_file() and any(map(target.samefile, sources)):
            raise DataError(f"{target} is an input, and would be overwritten. Choose another name.")
        if not is_device(name):
            check_replaceable(target)


def check_replaceable(target: Path) -> None:
    if target.is_dir():
        raise DataError(f"{target} is a folder. Give a file name.")
    if not target.parent.is_dir():
        raise DataError(f"cannot write {target}: there is no folder {target.parent}.")
    if target.is_file() and not os.access(target, os.W_OK):
        raise DataError(f"{target} is read-only. Choose another name.")
    if not os.access(target.parent, os.W_OK):  # a file is replaced by a new one in its folder
        raise DataError(f"cannot write in {target.parent}. Choose another folder.")


@contextmanager
def drafts(
    options: Namespace, inputs: Iterable[str | None], say: Callable[[str], None] = print
) -> Iterator[None]:
    """Point the output options at drafts, so that no file changes unless all the work succeeds."""
    paths = {name: path for name in OUTPUTS if (path := vars(options).get(name))}
    check_outputs(paths.values(), inputs)
    with TemporaryDirectory() as folder:
        for name, path in paths.items():
            setattr(options, name, str(Path(folder, name + Path(path).suffix)))
        yield
        sys.stdout.flush()  # a closed pipe is a failure too
        for name, path in paths.items():
            with Path(getattr(options, name)).open("rb") as draft, replacing(path) as stream:
                shutil.copyfileobj(draft, stream)
    if paths:
        *others, last = paths.values()
        say(f"Saved {', '.join(others)} and {last}." if others else f"Saved {last}.")


def note(text: str) -> None:
    print("Note:", text, file=sys.stderr)


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
