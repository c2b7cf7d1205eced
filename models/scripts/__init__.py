"""The commands train-nn and run-nn. `train` and `run` hold their options, and `options` the rest.

`training` takes a table through these steps:

1. `reading` reads the table, or `classics` gives the network's textbook example.
2. `dataset` makes numbers of it, with `kinds` (what a column holds), `columns` (what it is for),
   `targets` (what is to be learned) and `gap_codes`.
3. `settings` makes the estimator that the options ask for.
4. `fitting` scales the numbers as `scaling` chooses, fits the estimator, and makes a model of it.
5. `answers` runs the model and scores it.
6. `weights`, `plots` and `pages` write what --weights, --plot and --draw ask for.

`running` finds a saved model's columns in a new table, and then takes steps 5 and 6. `memories`
does both jobs for pixel patterns, and `demo` shows Kunzle's example.
"""
