"""Making a shared library from C, for the FMUs that we write and those that come with no binary."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from cbd.core.errors import DataError

HOW_TO_INSTALL = (
    "Install gcc (`apt install gcc` on Debian or Ubuntu, `xcode-select --install` on macOS, MSYS2 "
    "on Windows), or name a compiler in CC."
)


def find_compiler() -> list[str] | None:
    """The first words of its command."""
    named = shlex.split(os.environ.get("CC", ""))
    candidates = [named] if named else [["cc"], ["gcc"], ["clang"]]
    return next((words for words in candidates if shutil.which(words[0])), None)


def shared_library(compiler: Sequence[str], folder: Path, arguments: Sequence[str]) -> bytes:
    """`arguments` are the options, and the sources within `folder`."""
    command = [*compiler, "-shared", "-fPIC", *arguments, "-o", "library.bin", "-lm"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise DataError(f"{compiler[0]} could not compile the FMU:\n{result.stderr[-2000:]}")
    return (folder / "library.bin").read_bytes()
