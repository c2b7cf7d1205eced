"""Running diagrams.

A run's arguments become a `setup`. The `driver` then calls a back end for a chunk of steps at a
time, with values from the `feeds`, notes their times in the `timeline`, and hands out a `trace`.
`simulation`, `sweeps` and `linearisation` are what users call.
"""
