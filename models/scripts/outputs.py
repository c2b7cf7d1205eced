"""A command's output files, of which none changes unless the whole command succeeds."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cbd.console import check_outputs
from cbd.formats.atomic import replacing


@contextmanager
def drafts(options: Namespace, inputs: list[str]) -> Iterator[None]:
    """Point the output options at drafts, and copy these into place at the end."""
    paths = {name: path for name in ("output", "draw", "plot") if (path := getattr(options, name))}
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
        print(f"Saved {' and '.join(paths.values())}.")
