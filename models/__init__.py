"""The classic neural networks, each an explicit block diagram."""
