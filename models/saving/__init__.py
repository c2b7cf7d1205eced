"""From a fitted estimator to a model file, whose diagram goes from a table's row to the answer.

    x -> filling -> one-hot coding -> scaling -> network -> unscaling -> y

`preparation` has the boxes around the network, and `assembly` wires them up. Both train-nn and
`estimators.save` make their models with these.
"""
