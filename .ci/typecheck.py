"""Run mypy on the whole project: python .ci/typecheck.py

mypy names a module after its folder, and cannot be told that models/ is `cbd.models`. So it is
given a copy, laid out as the project is when installed.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = ["run_nn.py", "train_nn.py"]

with TemporaryDirectory() as folder:
    copy = Path(folder)
    shutil.copytree(ROOT / "cbd", copy / "cbd")
    shutil.copytree(ROOT / "models", copy / "cbd" / "models")
    for name in [*SCRIPTS, "pyproject.toml"]:
        shutil.copy(ROOT / name, copy)
    cache = ROOT / ".mypy_cache" / "installed"
    command = [sys.executable, "-m", "mypy", "--cache-dir", cache, "cbd", *SCRIPTS]
    result = subprocess.run(command, cwd=copy, stdout=subprocess.PIPE, text=True)

print(result.stdout.replace(str(Path("cbd", "models")), "models"), end="")
sys.exit(result.returncode)
