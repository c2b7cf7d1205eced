"""Train a network. With no arguments, Kunzle's training. See --help."""

from cbd.models.scripts.train import main

if __name__ == "__main__":
    raise SystemExit(main())
