"""Continuous time, as a rewrite: the integrators of a diagram become Delays and a method's stages.

`continuous` makes the rewrite, with one of the `methods`, under step `control` and `watchdogs`.
"""
