"""Run a trained network. With no arguments, Kunzle's recall. See --help."""

from cbd.models.scripts.run import main

if __name__ == "__main__":
    raise SystemExit(main())
