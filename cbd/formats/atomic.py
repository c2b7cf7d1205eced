"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def is_device(path: str | os.PathLike[str]) -> bool:
    """Whether it is a pipe, NUL, /dev/stdout or the like, which is written to, not replaced."""
    place = Path(path)
    if place.is_file():  # /dev/stdout may lead to a log
        return place.parent in (Path("/dev"), Path("/dev/fd"))
    return place.exists() and not place.is_dir()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only once it is complete."""
    direct = is_device(path) or Path(path).is_dir()  # opening a folder gives the right error
    try:
        with Path(path).open("ab") if direct else drafting(Path(path).resolve()) as stream:
            yield stream
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextmanager
def drafting(target: Path) -> Iterator[BinaryIO]:
    """Write to a hidden file in the same folder, and then rename it, which takes one step."""
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
