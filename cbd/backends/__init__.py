"""The back ends, which all run the same `program`: the diagram after its `preparation`.

interpreted    The core's own loop. The others must agree with it.
python         A line for each block, which `tracing` gets from the block's `compute`.
native         Fused loops (`fusion`, `nests`, `kernels`, `lowering`), printed as `llvm`.
               It is kept by the program's `outline`, and run through `calling`.

The same loops are printed as `c` for exports and as `javascript` for pages,
and run in `lanes` for sweeps.
"""
