"""Which files a user's Python program reads, so that they are watched and never overwritten."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

ACTIVE: list[set[Path]] = []  # one for each `with files_read()` that has not ended


@contextmanager
def files_read() -> Iterator[set[Path]]:
    """Give a set that collects every file that Python opens to read, modules included."""
    start_listening()
    files: set[Path] = set()
    ACTIVE.append(files)
    try:
        yield files
    finally:
        ACTIVE.pop()


@cache  # an audit hook cannot be removed, so it is added only once
def start_listening() -> None:
    sys.addaudithook(note_opening)


def note_opening(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not ACTIVE:
        return
    file, _, flags = arguments
    if isinstance(file, int) or flags & (os.O_WRONLY | os.O_RDWR):
        return
    name = os.fsdecode(file)
    with suppress(ValueError):  # it is not a compiled module
        name = source_from_cache(name)
    for files in ACTIVE:
        files.add(Path(name).absolute())
