"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only once it is complete."""
    # A pipe or a device cannot be replaced, and /dev/stdout may lead to a log that must not be.
    device = Path(path).parent in (Path("/dev"), Path("/dev/fd"))
    direct = Path(path).exists() and (device or not Path(path).is_file())
    try:
        with Path(path).open("ab") if direct else drafting(Path(path).resolve()) as stream:
            yield stream
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextmanager
def drafting(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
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
