"""Reading and writing files.

Users' data:

- `tables` reads and writes tables. Its docstring lists the modules that it uses, step by step.
- `matching` finds a table's columns by name. `dates` and `vocabularies` turn its dates and words
  into the numbers that a network takes.
- `patterns` reads patterns of pixels from tables, typed `letters` and `images`.

Diagrams:

- `files` chooses a format from a file's name.
- `text` is the JSON format, and `model` is the file of a trained network. Both hold `records`.
- `drawio`, `fmu` and `exports` exchange diagrams with other programs.
"""
