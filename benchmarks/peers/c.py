"""The loops of loops.c. Each call takes new memory for its record, as ours does."""

import ctypes
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

GCC = ["gcc", "-O3", "-march=native", "-ffp-contract=off", "-shared", "-fPIC"]


def loop(name, steps):
    with TemporaryDirectory() as folder:
        subprocess.check_call(
            [*GCC, Path(__file__).with_name("loops.c"), "-o", f"{folder}/loops.so"]
        )
        function = ctypes.CDLL(f"{folder}/loops.so")[name]

    def run():
        record = np.empty(steps + 1)
        function(ctypes.c_long(steps), record.ctypes)
        return record[10_000]

    return run
