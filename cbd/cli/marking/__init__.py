"""The parts of `cbd mark`.

submissions (which files) -> workers (each file in a process that can be ended)
-> judging (one file to one Mark), with comparing and forbidding
"""
