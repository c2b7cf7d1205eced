"""Making a shared library from C, for the FMUs that we write and those that come with no binary."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from cbd.core.errors import DataError

SHOWN_LINES = 6  # a compiler's later errors tend to follow from its first
HOW_TO_INSTALL = (
    "Install gcc (`apt install gcc` on Debian or Ubuntu, `xcode-select --install` on macOS, MSYS2 "
    "on Windows), or name a compiler in CC."
)


def find_compiler() -> list[str] | None:
    """The command that starts a C compiler: $CC, or else a usual one. None if there is none."""
    named = os.environ.get("CC", "").strip()
    candidates = [["cc"], ["gcc"], ["clang"]]
    if named:  # as a whole first, since splitting would ruin a path with blanks or backslashes
        candidates = [[named], shlex.split(named)]
    return next((words for words in candidates if shutil.which(words[0])), None)


def shared_library(compiler: Sequence[str], folder: Path, arguments: Sequence[str]) -> bytes:
    """Compile in `folder`, and return the library. `arguments` are the options and the sources."""
    command = [*compiler, "-shared", "-fPIC", *arguments, "-o", "library.bin", "-lm"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        first = "\n".join(line[:200] for line in result.stderr.splitlines()[:SHOWN_LINES])
        raise DataError(f"{compiler[0]} could not compile the FMU:\n{first}")
    return (folder / "library.bin").read_bytes()
