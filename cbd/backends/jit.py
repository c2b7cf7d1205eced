"""From LLVM IR to machine code in this process."""

import ctypes
import sys
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

import llvmlite.binding as llvm

LOCK = Lock()
# The C library that Python's `math` calls. Left to itself, LLVM takes the first function of a name
# that it meets, which on Windows is an older library's, and gives other bits.
C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
# llvmlite 0.44, which numba 0.61 needs, reads the same IR but is called differently in two places.
LLVM_15 = llvm.llvm_version_info[0] == 15


class Machine(NamedTuple):
    address: int  # of the function `run`
    owner: Any  # the code lives as long as this does


@cache
def features() -> Any:
    """What this processor can do. The first call starts LLVM up."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_features()


def register_width() -> int:
    """How many numbers a SIMD register of this processor holds."""
    if features().get("avx512f"):
        return 8
    return 4 if features().get("avx") else 2


@cache
def context() -> Any:
    """An LLVM context of our own, since numba may be using the global one on another thread."""
    if LLVM_15:
        return llvm.ContextRef(llvm.ffi.lib.LLVMPY_ContextCreate(True))  # knows the type `ptr`
    return llvm.create_context()


def run_passes(module: Any, machine: Any) -> None:
    """The loops are already fused and vectorised, so a few quick passes are enough."""
    passes = llvm.ModulePassManager()
    passes.add_sroa_pass()
    passes.add_sccp_pass()
    passes.add_dead_code_elimination_pass()
    if LLVM_15:
        passes.run(module)
    else:
        passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


def link_c_library(module: Any, engine: Any) -> None:
    for function in module.functions:
        if function.is_declaration and not function.name.startswith("llvm."):
            address = ctypes.cast(C_LIBRARY[function.name], ctypes.c_void_p).value
            engine.add_global_mapping(function, address)


def features_for(text: str) -> str:
    """The processor's features to use for this code.

    With AVX-512, LLVM passes each scalar choice through a mask register, which is slow. So code
    with many choices and no vectors does without.
    """
    flags: str = features().flatten()
    has_vectors = " x double>" in text
    is_mostly_logic = not has_vectors and text.count("select") * 10 > text.count("\n")
    return flags.replace("+avx512", "-avx512") if is_mostly_logic else flags


def machine_code(text: str, optimise: bool) -> Machine:
    with LOCK:
        flags = features_for(text)
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            llvm.get_host_cpu_name(), flags, opt=2 if optimise else 0, jit=True
        )
        module = llvm.parse_assembly(text, context())
        module.data_layout = str(machine.target_data)
        if optimise:
            run_passes(module, machine)
        engine = llvm.create_mcjit_compiler(module, machine)
        link_c_library(module, engine)
        engine.finalize_object()
        return Machine(engine.get_function_address("run"), engine)
