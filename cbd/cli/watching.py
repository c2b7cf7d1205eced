"""--watch: a command is done again whenever a file that it reads is saved."""

import sys
import sysconfig
import time
import traceback
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from inspect import ismodule
from pathlib import Path

from cbd.cli.console import INTERRUPTED
from cbd.cli.opening import is_python
from cbd.cli.tracking import files_read
from cbd.formats.sources import split_sheet

POLL_INTERVAL = 0.15  # seconds between two looks at the files
Stamps = dict[Path, tuple[int, ...] | None]  # what changes when a file is saved; None if missing


def watch(options: Namespace, command: Callable[[], int]) -> None:
    """Go on until Ctrl-C. `command` prints its own errors, and returns its exit status."""
    names = [options.file, options.inputs, *options.library]
    named = {Path(split_sheet(name)[0]).absolute() for name in names if name}
    stamps = look(named)
    while True:
        with fresh_program(options.file) as read:
            try:
                if command() == INTERRUPTED:
                    raise SystemExit(INTERRUPTED)
            except Exception:  # the next save may well mend it
                traceback.print_exc()
        # The stamps from before the command show a save that was made while it ran. A data file
        # gets a new stamp, since the program may have written it as well as read it.
        before = {file: stamps[file] for file in stamps if file in named or file.suffix == ".py"}
        stamps = look(read) | before
        print(f"{time.strftime('%X')} Watching for a save. Ctrl-C ends.", file=sys.stderr)
        stamps = wait_for_save(stamps)


def look(files: Iterable[Path]) -> Stamps:
    """Look each file up by name, since an editor may save by putting a new file in its place."""
    stamps: Stamps = {}
    for file in files:
        try:
            status = file.stat()
            stamps[file] = (status.st_mtime_ns, status.st_size, status.st_ino)
        except OSError:
            stamps[file] = None
    return stamps


def wait_for_save(before: Stamps) -> Stamps:
    """Wait until a file has changed and then stays the same, so that it is not half saved."""
    last = before
    while True:
        time.sleep(POLL_INTERVAL)
        now = look(before)
        if now != before and now == last:
            return now
        last = now


@contextmanager
def fresh_program(file: str) -> Iterator[list[Path]]:
    """Give a list that afterwards holds the files that a Python program read from its folder.

    The modules among them are then forgotten, so that the next run imports them again.
    """
    read: list[Path] = []
    if not is_python(file):
        yield read
        return
    folder = Path(file).resolve().parent
    known = set(sys.modules)
    search_path = sys.path.copy()
    sys.dont_write_bytecode = True  # which would hide a second save within one second
    with files_read() as opened:
        yield read
    sys.path[:] = search_path
    read += [path for path in opened if is_users(path, folder)]
    for name in set(sys.modules) - known:
        if is_imported_from(folder, name):
            del sys.modules[name]


def is_users(path: Path, folder: Path) -> bool:
    """Whether a file is in the folder, and is not part of a Python that is installed there."""
    libraries = [sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")]
    if any(map(path.is_relative_to, libraries)) or path.is_dir():
        return False
    return path.resolve().is_relative_to(folder)


def is_imported_from(folder: Path, name: str) -> bool:
    module = sys.modules[name]
    source = vars(module).get("__file__") if ismodule(module) else None
    if not source or name.startswith("cbd."):
        return False
    top = folder / name.partition(".")[0]  # a module a.b lies in the folder a
    return Path(source).with_suffix("").is_relative_to(top)
