"""The back ends: a program as Python, as machine code, or as C."""
