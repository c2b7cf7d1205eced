"""--watch: a command is done again whenever a file that it reads is saved."""

import sys
import time
import traceback
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from inspect import ismodule
from pathlib import Path

from cbd.cli.console import INTERRUPTED
from cbd.cli.opening import is_python

GLANCE = 0.15  # seconds between two looks at the files
Stamps = dict[Path, tuple[int, ...] | None]


def watch(options: Namespace, command: Callable[[], int]) -> None:
    """Go on until Ctrl-C. `command` prints its own errors, and returns its exit status."""
    named = [options.file, options.inputs, *options.library]
    stamps = look(Path(name) for name in named if name)
    while True:
        with fresh_imports(options.file) as imported:
            try:
                if command() == INTERRUPTED:
                    raise SystemExit(INTERRUPTED)
            except Exception:  # the next save may well mend it
                traceback.print_exc()
        stamps = look(imported) | stamps  # as they were before, so that no save is missed
        print(f"{time.strftime('%X')} Watching for a save. Ctrl-C ends.", file=sys.stderr)
        stamps = wait_for_save(stamps)


def look(files: Iterable[Path]) -> Stamps:
    """By name, since an editor may save by putting a new file in the old one's place."""
    stamps: Stamps = {}
    for file in files:
        try:
            status = file.stat()
            stamps[file] = (status.st_mtime_ns, status.st_size, status.st_ino)
        except OSError:
            stamps[file] = None
    return stamps


def wait_for_save(before: Stamps) -> Stamps:
    """Until something has changed, and then stays the same for a moment."""
    last = before
    while True:
        time.sleep(GLANCE)
        now = look(before)
        if now != before and now == last:
            return now
        last = now


@contextmanager
def fresh_imports(file: str) -> Iterator[list[Path]]:
    """Forget the modules that a Python file imports from its own folder, and list their files."""
    imported: list[Path] = []
    if not is_python(file):
        yield imported
        return
    folder = Path(file).resolve().parent
    known = set(sys.modules)
    search_path = sys.path.copy()
    sys.dont_write_bytecode = True  # which would hide a second save within one second
    yield imported
    sys.path[:] = search_path
    for name in set(sys.modules) - known:
        module = sys.modules[name]
        source = vars(module).get("__file__") if ismodule(module) else None
        # Where Python itself lives in that folder, a library's path does not spell its name.
        top = folder / name.partition(".")[0]
        if (
            source
            and not name.startswith("cbd.")
            and Path(source).with_suffix("").is_relative_to(top)
        ):
            imported.append(Path(source))
            del sys.modules[name]
