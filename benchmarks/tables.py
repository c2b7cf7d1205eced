"""How well train-nn does on raw tables, against scikit-learn pipelines that prepare them.

    python benchmarks/tables.py FOLDER

FOLDER is a copy of github.com/mwaskom/seaborn-data. Each figure is the mean accuracy, or R^2, over
three rounds of five-fold cross-validation.
"""

import io
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import RepeatedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

from cbd.models.scripts import run, train

# The file, its target, whether that holds classes, and the free text that a pipeline must drop.
TABLES = [
    ("penguins.csv", "species", True, []),
    ("penguins.csv", "sex", True, []),
    ("raw/titanic.csv", "survived", True, ["name", "ticket", "cabin"]),
    ("mpg.csv", "origin", True, ["name"]),
    ("planets.csv", "method", True, []),
    ("tips.csv", "smoker", True, []),
    ("mpg.csv", "mpg", False, ["name"]),
    ("tips.csv", "tip", False, []),
    ("diamonds.csv", "price", False, []),
]
MOST_ROWS = 3000


def ours(network, training, test, target):
    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        seen, unseen, model, answers = (f"{folder}/{name}.csv" for name in "abcd")
        training.to_csv(seen, index=False)
        test.drop(columns=target).to_csv(unseen, index=False)
        assert train.main([network, seen, "--target", target, "-o", model]) == 0
        assert run.main([model, unseen, "-o", answers]) == 0
        return pd.read_csv(answers)["prediction"]


def theirs(estimator, training, test, target, free_text):
    x = training.drop(columns=[target, *free_text])
    numbers = list(x.select_dtypes("number"))
    words = [column for column in x if column not in numbers]
    preparation = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
    )
    return make_pipeline(preparation, estimator).fit(x, training[target]).predict(test)


def peers(classes):
    if classes:
        return {"MLP": MLPClassifier(random_state=0), "SVM": SVC(), "linear": LogisticRegression()}
    scaled = {"transformer": StandardScaler()}
    return {
        "MLP": TransformedTargetRegressor(MLPRegressor(random_state=0), **scaled),
        "SVM": TransformedTargetRegressor(SVR(), **scaled),
        "linear": Ridge(),
    }


def scores(table, target, classes, free_text):
    """For each fold, every contender's score."""
    networks = ["mlp", "rbf", "adaline", "lvq", "som"] if classes else ["mlp", "rbf", "adaline"]
    score = accuracy_score if classes else r2_score
    for seen, unseen in RepeatedKFold(n_splits=5, n_repeats=3, random_state=1).split(table):
        split = table.iloc[seen], table.iloc[unseen], target
        answers = {network: ours(network, *split) for network in networks}
        answers |= {name: theirs(peer, *split, free_text) for name, peer in peers(classes).items()}
        yield {name: score(table[target].iloc[unseen], y) for name, y in answers.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    for file, target, classes, free_text in TABLES:
        table = pd.read_csv(Path(sys.argv[1], file)).dropna(subset=target)
        if len(table) > MOST_ROWS:
            table = table.sample(MOST_ROWS, random_state=0)
        means = pd.DataFrame(scores(table, target, classes, free_text)).mean()
        print(file, target, *(f"{name} {mean:.3f}" for name, mean in means.items()), flush=True)
