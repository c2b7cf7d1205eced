"""Rewrites from diagram to diagram, so that back ends know only the primitives."""
