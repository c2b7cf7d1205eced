"""Building diagrams."""
