"""Every target, each in a process of its own on one core, and then the table. See run.py."""

import platform
import re
import sys
import traceback
import warnings
from importlib.metadata import distributions
from pathlib import Path

import adaptive
import diagrams
import networks
import programs
from harness import HEADING, Result, apart, chosen, cores
from shapes import SEED
from threadpoolctl import threadpool_limits

WORKLOADS = diagrams.WORKLOADS | adaptive.WORKLOADS | networks.WORKLOADS | programs.WORKLOADS
PEERS = {"bdsim", "casadi", "diffrax", "hopfieldkit", "jaxonomy", "minisom", "numpy", "pathsim"}
PEERS |= {"cyrk", "heyoka", "numbalsoda", "pandas", "scikit-learn", "scikit-sundae", "scipy"}


def run(name: str) -> Result:
    with cores(1), threadpool_limits(1), warnings.catch_warnings(action="ignore"):  # convergence
        try:
            return WORKLOADS[name](name)
        except Exception:  # the other workloads are still worth having
            traceback.print_exc()
            return Result(name, "failed", target="to run and agree", met=False)


def setting() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = sorted(f"{d.name} {d.version}" for d in distributions() if d.name.lower() in PEERS)
    facts = [*processor[:1], f"Python {platform.python_version()}", *peers, f"seed {SEED}"]
    return ", ".join(facts) + "."


def main(*words: str) -> bool:
    results = []
    for name in chosen(list(WORKLOADS), words):
        result = apart(run, name)
        results.append(result)
        if result.target:
            verdict = "met" if result.met else "MISSED"
            print(f"  {name}: {result.ours}; target {result.target}: {verdict}")
    print("", setting(), "", HEADING, *results, sep="\n")
    return all(result.met for result in results)


if __name__ == "__main__":
    raise SystemExit(not main(*sys.argv[1:]))
