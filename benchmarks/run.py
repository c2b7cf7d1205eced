"""Run the benchmarks against their peers, and print each target as met or missed.

python benchmarks/run.py                 every target
python benchmarks/run.py w1 mlp          the workloads whose names begin so
python benchmarks/run.py --seed 7        with the shapes of an earlier run; by default they are new
python benchmarks/run.py survey [names]  time and memory of everything else, at two sizes

It needs Linux and gcc. A peer is another tool that does the same job. The targets are in
diagrams.py, adaptive.py, networks.py and programs.py, and harness.py times them.
"""

import argparse
import compileall
import os
import random
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE", "PYTHONPATH")


def installed(environment: dict[str, str]) -> Path:
    """An interpreter with the peers, and the project as it is now. pip compiles their bytecode."""
    home = ROOT / ".venv" / "benchmarks"
    if not (home / "bin" / "pip").exists():
        venv.create(home, with_pip=True)
    print(f"Installing into {home}", flush=True)
    install = [home / "bin" / "pip", "install", "-q", "--compile", f"{ROOT}[bench]"]
    subprocess.check_call(install, env=environment)
    return home / "bin" / "python"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*")
    parser.add_argument("--here", action="store_true", help="use this interpreter; install nothing")
    parser.add_argument("--seed", type=int, default=random.randrange(1000), help="for the shapes")
    options = parser.parse_args()
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    environment |= {"JAX_PLATFORMS": "cpu", "MPLBACKEND": "agg"}
    environment["BENCHMARK_SEED"] = str(options.seed)
    if options.here:
        python = sys.executable
        environment["PYTHONPATH"] = str(ROOT)
        for folder in (ROOT / "cbd", ROOT / "models"):
            compileall.compile_dir(folder, quiet=1)
    else:
        python = installed(environment)
    if options.names[:1] == ["survey"]:
        words = [HERE / "survey.py", *options.names[1:]]
    else:
        words = [HERE / "targets.py", *options.names]
    return subprocess.call([python, "-u", *words], env=environment)


if __name__ == "__main__":
    raise SystemExit(main())
