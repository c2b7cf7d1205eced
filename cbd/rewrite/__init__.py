"""Rewrites from diagram to diagram, so that back ends know only primitives and Delays.

For example, `loops` turns x = 1 + 1 / x into a Loop of Newton's method, made of ordinary blocks.
"""
