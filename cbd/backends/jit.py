"""From LLVM IR to machine code in this process."""

from functools import cache, lru_cache
from threading import Lock
from typing import Any, NamedTuple

import llvmlite.binding as llvm

LOCK = Lock()


class Machine(NamedTuple):
    address: int  # of the function `run`
    owner: Any  # the code lives as long as this does


@cache
def features() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_features()


def register_width() -> int:
    """How many numbers a SIMD register of this processor holds."""
    return 8 if features().get("avx512f") else 4 if features().get("avx") else 2


@lru_cache(maxsize=64)
def machine_code(text: str, optimise: bool) -> Machine:
    """Equal diagrams give equal text, so one that is built again is not compiled again."""
    with LOCK:
        flags = features().flatten()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            llvm.get_host_cpu_name(), flags, opt=2 if optimise else 0, jit=True
        )
        module = llvm.parse_assembly(text)
        module.data_layout = str(machine.target_data)
        if optimise:
            # The loops are already fused and vectorised, so a few quick passes are enough.
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_sccp_pass()
            passes.add_dead_code_elimination_pass()
            options = llvm.create_pipeline_tuning_options()
            passes.run(module, llvm.create_pass_builder(machine, options))
        engine = llvm.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return Machine(engine.get_function_address("run"), engine)
