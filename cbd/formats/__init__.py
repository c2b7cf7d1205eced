"""Reading and writing files.

    cbd.save(d, "d.json")
    d = cbd.load("d.json")
    cbd.export(d, "d.c", dt=0.1)

Those three functions are in `files`, which picks one of these by the file's suffix:

    json_files   a diagram as JSON
    model        a trained network
    drawio/      drawings made in draw.io
    fmu/         FMUs, loaded as blocks
    exports/     LaTeX, Python, C and FMUs

The first two both store a `records` record. `settings` and `limits` check it, and `migration`
brings one from an earlier release up to date. Every file is written through `atomic`.

The other modules read users' data:

- `tables` reads and writes tables. Its docstring lists the modules that it uses, step by step.
- `matching` finds a table's columns by name. `dates` and `vocabularies` turn its dates and words
  into the numbers that a network takes.
- `patterns` reads patterns of pixels from tables, typed `letters` and `images`.
"""
