"""The back ends: three ways to run a diagram. They give the same answers, to within rounding.

>>> import cbd
>>> d = cbd.Diagram()
>>> x = d.output("x", d.delay("x", initial=1))
>>> x.next = 0.5 * x
>>> cbd.simulate(d, 3, backend="native")["x"].tolist()
[1.0, 0.5, 0.25]

First `preparation` rewrites the diagram until it holds only primitives and Delays. A `program` then
puts those blocks in order, and `choice` picks the back end for each chunk of steps.

interpreted    The core's own loop. It is slow, and the others are tested against it.
python         A Python function with a line for each block. `tracing` finds those lines.
native         One function of machine code, which is made as follows.

lowering       Goes through the blocks in order, and asks for each one's code.
formulas       The code of each block that works element by element, such as an Adder.
kernels        The code of each block that works on whole arrays, such as a matrix product.
fusion         Decides which arrays need not be stored, since one loop can do several blocks.
nests          Writes the loops, in the few instructions of a `printer`.
llvm, jit      Print those instructions for LLVM, and have it compile them.
calling        Calls the machine code, and answers when that calls back to Python.

The same instructions are printed as `c` for exports, as `javascript` for pages, and on vectors for
sweeps (`lanes`). Throughout, `p` is a Printer, `n` is a Nests, and `x` holds a block's inputs.

A SIMD vector is a short row of numbers that the processor works on in one instruction. Each place
in it is called a lane.
"""
