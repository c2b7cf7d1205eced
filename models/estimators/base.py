"""What every estimator does: present samples to a training diagram, and run a recall diagram."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

import cbd
from cbd import Array
from cbd.backends.choice import Backend
from cbd.models.errors import TrainingError, bad_setting, lower_the_rate
from cbd.models.parts import unmasked
from cbd.run.progress import Progress

Columns = dict[str, Array]  # a diagram's inputs, with a row for each sample
ROUND = 20_000  # samples between looks at the error; small data sets go several epochs at a time
SLICE, FEWEST_ROWS = 1 << 17, 256  # numbers handed over at once, which then stay in cache
LARGEST_COUNT = 10**9  # of epochs, units and the like
# These settings are read at each call. The others are built into the weights and the diagrams.
LIVE = {"backend", "epochs", "batch_size", "shuffle", "random_state", "ridge"}
LIVE |= {"learning_rate", "final_learning_rate", "decay_steps", "radius", "final_radius"}


@dataclass_transform(eq_default=False, kw_only_default=True)
class Settings:
    """Makes a class's annotated attributes the keywords of its constructor."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(eq=False, repr=False, kw_only=True)(cls)


class Network(Settings, BaseEstimator):  # type: ignore[misc]
    """A subclass says how to `_begin`, and gives its `_training` and `_recall` diagrams."""

    backend: Backend = "native"
    _finite: ClassVar[bool | str] = True  # scikit-learn's `ensure_all_finite`

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from the start."""
        self._forget()
        return self._fit(X, y, None, whole=True)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike | None = None, classes: ArrayLike | None = None
    ) -> Self:
        """Go on learning, with one pass over the samples in the order given."""
        if self.__sklearn_is_fitted__():
            self._require_fitted()
        else:
            self._forget()
        return self._fit(X, y, classes, whole=False)

    @property
    def recall_diagram_(self) -> cbd.Diagram:
        """The diagram that `predict` runs, one step a sample."""
        self._require_fitted()
        if not self._recalls:  # a list, since scikit-learn lets `predict` set no attribute
            self._recalls.append(self._recall())
        return self._recalls[0]

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """In a notebook, a fitted network shows its diagram."""
        if not self.__sklearn_is_fitted__() or self._changed():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "image/svg+xml": self.recall_diagram_._repr_svg_()}

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def _forget(self) -> None:
        self.__dict__.pop("_state", None)
        self._built_in = {name: x for name, x in self.get_params().items() if name not in LIVE}

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first.")
        if changed := self._changed():
            raise NotFittedError(f"{', '.join(changed)} changed after training: call fit again.")

    def _changed(self) -> list[str]:
        now, then = vars(self), self._built_in.items()
        return [name for name, x in then if now[name] is not x and not np.array_equal(now[name], x)]

    def _begin(self, columns: Columns) -> None:
        """Choose the starting weights."""

    def _training(self, batch: int | None) -> cbd.Diagram:
        raise NotImplementedError

    def _recall(self) -> cbd.Diagram:
        raise NotImplementedError

    def _columns(self, X: Any, y: Any, classes: Any, first: bool) -> Columns:
        return {"x": self._samples(X, first)}

    def _batch(self, samples: int) -> int | None:
        """The rows of a step, or None where a step is a bare sample."""
        return None

    def _parameters(self, columns: Columns) -> dict[str, float]:
        return {}

    def _converged(self, errors: list[float]) -> int | None:
        """The epoch, among these, after which there was nothing left to learn."""
        return None

    def _read(self, state: Columns) -> None:
        self.weights_: Any = state["W"]
        if "b" in state:
            self.bias_: Any = state["b"]

    def _rate(self) -> float | None:
        """The learning rate in use, if the network has one."""
        return getattr(self, "learning_rate", None)

    def _failure(self, problem: str) -> TrainingError:
        """An error in training, with the setting that is most likely to blame."""
        rate = self._rate()
        if rate is None:
            return TrainingError(problem, remedy="Scale the data down.")
        remedy = lower_the_rate("learning_rate", rate)
        return TrainingError(problem, remedy=remedy, setting="learning_rate", value=rate)

    def _is_plain(self, X: Any) -> bool:
        """Whether `X` can skip scikit-learn's checks, which take longer than a small run."""
        return (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (self.n_features_in_,)
            and "feature_names_in_" not in vars(self)
            and 0 < X.size < SLICE
            and bool(np.isfinite(X).all())
        )

    def _samples(self, X: Any, first: bool = False) -> Array:
        if first or not self._is_plain(X):
            options = {"dtype": np.float64, "order": "C", "ensure_all_finite": self._finite}
            X = validate_data(self, unmasked("X", X), reset=first, **options)
        return np.asarray(X)

    def _run(self, X: ArrayLike) -> cbd.Trace:
        diagram = self.recall_diagram_
        return cbd.simulate(diagram, inputs={"x": self._samples(X)}, backend=self.backend)

    def _fit(self, X: Any, y: Any, classes: Any, whole: bool) -> Self:
        first = not self.__sklearn_is_fitted__()
        columns = self._columns(X, y, classes, first)
        return self._present(columns, first, whole)

    def _present(self, columns: Columns, first: bool, whole: bool) -> Self:
        samples = len(next(iter(columns.values())))
        if first:
            self._random = check_random_state(getattr(self, "random_state", None))
            self.errors_: list[float] = []
            self._begin(columns)
        batch = self._batch(samples)
        if first or batch != self._built_for:
            self.training_diagram_ = self._training(batch)
            self._built_for: int | None = batch
        epochs = whole_number("epochs", getattr(self, "epochs", 1)) if whole else 1
        self._learn(columns, samples, epochs, whole and getattr(self, "shuffle", False))
        return self

    def _learn(self, columns: Columns, samples: int, epochs: int, shuffle: bool) -> None:
        together = max(1, ROUND // samples)  # epochs in a round
        parameters = self._parameters(columns)
        with Progress(type(self).__name__, epochs, "epoch") as progress:
            for done in range(0, epochs, together):
                count = min(together, epochs - done)
                simulation = self._resumed()
                first = simulation.steps
                for steps, inputs in self._steps(columns, samples, count, shuffle):
                    trace = self._advance(simulation, steps, inputs, parameters)
                    progress.reach(done)
                errors = epoch_errors(trace, first, count, samples)
                last = self._converged(errors)
                self.errors_ += errors if last is None else errors[: last + 1]
                self._state: Columns = trace.final
                self._running = simulation
                self._recalls: list[cbd.Diagram] = []
                self._read(self._state)
                if last is not None:
                    break

    def _advance(
        self, simulation: cbd.Simulation, steps: int, inputs: Columns, parameters: dict[str, float]
    ) -> cbd.Trace:
        try:
            return simulation.run(steps, inputs=inputs, parameters=parameters)
        except cbd.SimulationError as error:
            failure = self._failure(error.problem)
            raise replace(
                failure, block=error.block, step=error.step, time=error.time, trace=error.trace
            ) from None

    def _resumed(self) -> cbd.Simulation:
        """The last round's simulation if it can go on, for that is quicker than a new one."""
        running: cbd.Simulation | None = self.__dict__.pop("_running", None)
        if running and running.diagram is self.training_diagram_ and running.steps < ROUND:
            return running
        state = vars(self).get("_state")
        return cbd.Simulation(self.training_diagram_, initial=state, backend=self.backend)

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in super().__getstate__().items() if name != "_running"}

    def _steps(
        self, columns: Columns, samples: int, epochs: int, shuffle: bool
    ) -> Iterator[tuple[int, Columns]]:
        """The inputs for some epochs, a slice at a time. A last short batch is filled up."""
        batch = self._built_for
        order: Any = np.zeros((epochs, samples + -samples % (batch or 1)), dtype=np.intp)
        for row in order:
            row[:samples] = self._random.permutation(samples) if shuffle else np.arange(samples)
        order = order.reshape(-1, batch) if batch else order.ravel()
        rows = max(FEWEST_ROWS, SLICE * samples // sum(x.size for x in columns.values()))
        length = max(1, rows // (batch or 1))
        for start in range(0, len(order), length):
            chosen = order[start : start + length]
            inputs = {name: values.take(chosen, axis=0) for name, values in columns.items()}
            if batch:
                before = np.arange(start, start + len(chosen)) % (len(order) // epochs) * batch
                inputs["count"] = np.minimum(batch, samples - before, dtype=np.float64)
            yield len(chosen), inputs


class Decaying(Network):
    """A network whose rate falls like 1 / t over `decay_steps`: by default, over the first fit."""

    epochs: int = 20
    learning_rate: float = 0.5
    final_learning_rate: float | None = None  # by default a fiftieth of `learning_rate`
    decay_steps: int | None = None
    initial_weights: ArrayLike | None = None
    shuffle: bool = True
    random_state: Any = None

    def _learn(self, columns: Columns, samples: int, epochs: int, shuffle: bool) -> None:
        if not self.errors_:
            self._horizon = self.epochs * (1 if self._built_for else samples)
            if epochs < self.epochs and not self._built_for:  # a stream may begin with one sample
                self._horizon = max(self._horizon, 1000)
        super()._learn(columns, samples, epochs, shuffle)

    def _parameters(self, columns: Columns) -> dict[str, float]:
        rate, final = positive("learning_rate", self.learning_rate, 1), self.final_learning_rate
        steps = self._horizon if self.decay_steps is None else self.decay_steps
        return {
            "rate": rate,
            "final rate": rate / 50 if final is None else positive("final_learning_rate", final, 1),
            "horizon": positive("decay_steps", steps),
        }


def epoch_errors(trace: cbd.Trace, first: int, epochs: int, samples: int) -> list[float]:
    """The mean error of each epoch from the step `first` on, if the diagram has an error."""
    if "error" not in trace:
        return []
    totals = trace["error"][first:].reshape(epochs, -1).sum(axis=1)
    means: list[float] = (totals / samples).tolist()
    return means


def whole_number(name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise bad_setting(name, f"must be a whole number above 0, not {value!r}.")
    if value > LARGEST_COUNT:
        raise bad_setting(name, f"can be at most {LARGEST_COUNT:,}, not {value:,}.")
    return int(value)


def whole_numbers(name: str, values: Any) -> list[int]:
    numbers: list[int] = np.ravel(values).tolist()
    if not all(isinstance(n, int) and 1 <= n <= LARGEST_COUNT for n in numbers):
        raise bad_setting(name, f"takes whole numbers from 1 to {LARGEST_COUNT:,}, not {values!r}.")
    return numbers


def positive(name: str, value: Any, most: float = inf) -> float:
    if not isinstance(value, int | float | np.number) or not 0 < value <= most or value == inf:
        limit = f" and at most {most}" if most < inf else ""
        raise bad_setting(name, f"must be a number above 0{limit}, not {value!r}.")
    return float(value)


def given(name: str, value: ArrayLike | None, shape: tuple[int, ...]) -> Array:
    """Starting weights that the user gave, or zeros."""
    if value is None:
        return np.zeros(shape)
    array = np.array(unmasked(name, value), dtype=np.float64)
    if array.size != np.prod(shape) or array.shape[-1:] not in (shape[-1:], ()):
        raise bad_setting(name, f"must have shape {shape}, not {array.shape}.")
    if not np.isfinite(array).all():
        raise bad_setting(name, "must be finite.")
    return array.reshape(shape)
