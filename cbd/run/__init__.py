"""Running diagrams."""
