"""What every command shares: a mistake ends in a short message, and no input is overwritten."""

import io
import os
import re
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cbd.core.errors import DataError, DiagramError, SimulationError
from cbd.formats.atomic import replacing


def execute(
    parser: ArgumentParser, action: Callable[[Namespace], None], argv: Sequence[str] | None
) -> int:
    """Parse the arguments, act on them, and return the exit status."""
    # A blank keeps argparse from taking the row -1,1,1 for an option.
    given = sys.argv[1:] if argv is None else argv
    words = [" " + word if re.fullmatch(r"-[\d.].*", word) else word for word in given]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        action(parser.parse_intermixed_args(words))
        sys.stdout.flush()
        return 0
    except (DataError, DiagramError, SimulationError) as error:
        message = str(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting fails too
        return 141
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except MemoryError:
        message = "there is not enough memory. Use less data, or a smaller model."
    except ImportError as error:
        message = f"a library could not be loaded ({error}). Is memory short, or is it missing?"
    except KeyboardInterrupt:
        print(f"{parser.prog}: interrupted.", file=sys.stderr)
        return 130
    print(f"{parser.prog}: {message}", file=sys.stderr)
    return 1


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any work is done, an output that cannot be written or would lose a file."""
    sources = [Path(name) for name in inputs if name and os.path.exists(name)]  # noqa: PTH110
    sources += [file for folder in sources if folder.is_dir() for file in folder.iterdir()]
    targets = [Path(name).resolve() for name in outputs if name]
    for target in targets:
        if target.is_dir():
            raise DataError(f"{target} is a folder. Give a file name.")
        if not target.parent.is_dir():
            raise DataError(f"cannot write {target}: there is no folder {target.parent}.")
        if target.exists() and any(map(target.samefile, sources)):
            raise DataError(f"{target} is an input, and would be overwritten. Choose another name.")
        if target.is_file() and not os.access(target, os.W_OK):
            raise DataError(f"{target} is read-only. Choose another name.")
        # A file is replaced by a new one in its folder. /dev/stdout leads to a pipe in /proc.
        new = target.is_file() or not (target.exists() or target.is_relative_to("/proc"))
        if new and not os.access(target.parent, os.W_OK):
            raise DataError(f"cannot write in {target.parent}. Choose another folder.")
        if targets.count(target) > 1:
            raise DataError(f"two outputs would both be written to {target}.")


@contextmanager
def drafts(
    options: Namespace, inputs: Iterable[str | None], say: Callable[[str], None] = print
) -> Iterator[None]:
    """Point the output options at drafts, so that no file changes unless all the work succeeds."""
    paths = {name: path for name in ("output", "draw", "plot") if (path := vars(options).get(name))}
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
        say(f"Saved {' and '.join(paths.values())}.")


def note(text: str) -> None:
    print("Note:", text, file=sys.stderr)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
