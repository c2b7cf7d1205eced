"""What every estimator does: present samples to a training diagram, and run a recall diagram."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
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
from cbd.models.errors import TrainingError, lower_the_rate
from cbd.models.estimators.batches import SLICE, Columns, epoch_means, samples_in, slices
from cbd.models.estimators.checks import given, positive, whole_number
from cbd.models.parts import unmasked
from cbd.run.progress import Progress

ROUND = 20_000  # samples between looks at the error; small data sets go several epochs at a time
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
    def training_diagram_(self) -> cbd.Diagram:
        """The diagram that learned, with its starting weights and the settings that it last had."""
        return self._made("training", lambda: with_defaults(self._diagram, self._settings))

    @property
    def recall_diagram_(self) -> cbd.Diagram:
        """The diagram that `predict` runs, one step a sample."""
        return self._made("recall", self._recall)

    @property
    def weights_(self) -> Any:
        """What was learned. To use other weights, assign them: they cannot be edited in place."""
        return self._learned("W")

    @weights_.setter
    def weights_(self, values: Any) -> None:
        self._assign("W", "weights_", values)

    @property
    def bias_(self) -> Any:
        return self._learned("b")

    @bias_.setter
    def bias_(self, values: Any) -> None:
        self._assign("b", "bias_", values)

    @property
    def n_iter_(self) -> int:
        """The number of epochs that were run."""
        self._require_fitted()
        return self._epochs

    def _learned(self, name: str) -> Any:
        if name not in vars(self).get("_state", ()):
            raise AttributeError(f"this {type(self).__name__} has learned no {name}.")
        return read_only(self._state[name])

    def _assign(self, name: str, setting: str, values: Any) -> None:
        shape = Network._learned(self, name).shape
        self._set_state(self._state | {name: given(setting, values, shape)})

    def _set_state(self, state: Columns) -> None:
        """Take these values for the training diagram's Delays, and drop what came from the old."""
        self._state: Columns = state
        self._running: cbd.Simulation | None = None
        self._diagrams: dict[str, cbd.Diagram] = {}

    def _made(self, name: str, make: Callable[[], cbd.Diagram]) -> cbd.Diagram:
        self._require_fitted()
        if name not in self._diagrams:  # and not an attribute, which `predict` may not set
            self._diagrams[name] = make()
        return self._diagrams[name]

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

    def _prepare(self, columns: Columns, whole: bool) -> Columns:
        """The samples to learn from, in a `whole` fit or a partial one."""
        return columns

    def _training(self, batch: int | None) -> cbd.Diagram:
        raise NotImplementedError

    def _recall(self) -> cbd.Diagram:
        raise NotImplementedError

    def _columns(self, X: Any, y: Any, classes: Any, first: bool) -> Columns:
        return {"x": self._samples(X, first)}

    def _batch(self, samples: int) -> int | None:
        """The rows of a step, or None where a step is a bare sample."""
        return None

    def _epochs_for(self, columns: Columns) -> int:
        """The number of epochs in a whole fit to these samples."""
        return whole_number("epochs", getattr(self, "epochs", 1))

    def _form(self) -> object:
        """Anything else that the training diagram is built for. If it changes, so does that."""
        return None

    def _parameters(self, columns: Columns) -> dict[str, float]:
        return {}

    def _converged(self, errors: list[float]) -> int | None:
        """The epoch, among these, after which there was nothing left to learn."""
        return None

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

    def _run(self, X: ArrayLike, *record: str) -> cbd.Trace:
        self._require_fitted()
        return self._answer({"x": self._samples(X)}, *record)

    def _answer(self, inputs: Columns, *record: str) -> cbd.Trace:
        diagram = self.recall_diagram_
        return cbd.simulate(diagram, inputs=inputs, record=record, backend=self.backend)

    def _fit(self, X: Any, y: Any, classes: Any, whole: bool) -> Self:
        first = not self.__sklearn_is_fitted__()
        columns = self._columns(X, y, classes, first)
        return self._present(columns, first, whole)

    def _present(self, columns: Columns, first: bool, whole: bool) -> Self:
        if first:
            self._random = check_random_state(getattr(self, "random_state", None))
            self.errors_: list[float] = []
            self._epochs = 0
            self._begin(columns)
        columns = self._prepare(columns, whole)
        self._rows = self._batch(samples_in(columns))
        form = self._rows, self._form()
        if first or form != self._built_for:
            self._diagram = self._training(self._rows)
            self._built_for: object = form
        epochs = self._epochs_for(columns) if whole else 1
        self._learn(columns, epochs, whole and getattr(self, "shuffle", False))
        return self

    def _learn(self, columns: Columns, epochs: int, shuffle: bool) -> None:
        parameters = self._parameters(columns)
        together = max(1, ROUND // samples_in(columns))
        with Progress(type(self).__name__, epochs, "epoch") as progress:
            for done in range(0, epochs, together):
                if self._round(columns, min(together, epochs - done), shuffle, parameters):
                    break
                progress.reach(done + together)

    def _round(
        self, columns: Columns, epochs: int, shuffle: bool, parameters: dict[str, float]
    ) -> bool:
        """Run some epochs, and say whether there is nothing left to learn."""
        simulation = self._resumed()
        first = simulation.steps
        for steps, inputs in self._steps(columns, epochs, shuffle):
            trace = self._advance(simulation, steps, inputs, parameters)
        errors = []
        if "error" in trace:
            errors = epoch_means(trace["error"][first:], samples_in(columns), self._rows)
        last = self._converged(errors)
        needed = epochs if last is None else last + 1
        self.errors_ += errors[:needed]
        self._epochs += needed
        self._settings = parameters
        self._set_state(trace.final)
        self._running = simulation
        return last is not None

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
        if running and running.diagram is self._diagram and running.steps < ROUND:
            return running
        state = vars(self).get("_state")
        return cbd.Simulation(self._diagram, initial=state, backend=self.backend)

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in super().__getstate__().items() if name != "_running"}

    def _steps(self, columns: Columns, epochs: int, shuffle: bool) -> Iterator[tuple[int, Columns]]:
        return slices(columns, self._rows, epochs, self._random if shuffle else None)


class Decaying(Network):
    """A network whose rate falls like 1 / t over `decay_steps`: by default, over the first fit."""

    epochs: int | None = 20
    learning_rate: float = 0.5
    final_learning_rate: float | None = None  # by default a fiftieth of `learning_rate`
    decay_steps: int | None = None
    initial_weights: ArrayLike | None = None
    shuffle: bool = True
    random_state: Any = None

    def _learn(self, columns: Columns, epochs: int, shuffle: bool) -> None:
        if not self.errors_:
            planned = self._epochs_for(columns)
            self._horizon = planned * (1 if self._rows else samples_in(columns))
            if epochs < planned and not self._rows:  # a stream may begin with one sample
                self._horizon = max(self._horizon, 1000)
        super()._learn(columns, epochs, shuffle)

    def _parameters(self, columns: Columns) -> dict[str, float]:
        rate = positive("learning_rate", self.learning_rate, 1)
        final = self.final_learning_rate
        steps = self._horizon if self.decay_steps is None else self.decay_steps
        return {
            "rate": rate,
            "final rate": rate / 50 if final is None else positive("final_learning_rate", final, 1),
            "horizon": positive("decay_steps", steps),
        }


def with_defaults(diagram: cbd.Diagram, parameters: dict[str, float]) -> cbd.Diagram:
    copy = diagram.copy()
    for name, value in parameters.items():
        copy.replace(copy.parameters[name], cbd.Parameter(value))
    return copy


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
