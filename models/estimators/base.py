"""What every estimator does: present samples to a training diagram, and run a recall diagram.

A fit takes these steps. Each is a method of `Network` that a subclass may override.

1. `_columns` checks X and y, and names them as the training diagram's inputs.
2. `_choose_start` chooses the starting weights. A later `partial_fit` skips this.
3. `_prepare` may set samples aside, or add units.
4. `_training` builds the diagram, and `_parameters` gives it values such as the rate.
5. `_run_epochs` simulates it, in rounds of a few epochs. After each round, `_converged` looks at
   the errors, and the values of the diagram's Delays are kept as `_state`.

`predict` simulates the diagram that `_recall` builds from that state.
"""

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
USUAL_EPOCHS = 20  # of a network whose rate falls
# These settings may change after a fit. The others are built into the weights and the diagrams.
LIVE = {"backend", "epochs", "batch_size", "shuffle", "random_state", "ridge"}
LIVE |= {"learning_rate", "final_learning_rate", "decay_steps", "radius", "final_radius"}


@dataclass_transform(eq_default=False, kw_only_default=True)
class Settings:
    """Makes a class's annotated attributes the keywords of its constructor."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(eq=False, repr=False, kw_only=True)(cls)


class Network(Settings, BaseEstimator):  # type: ignore[misc]
    """A network as a scikit-learn estimator. It needs a `_training` and a `_recall` diagram."""

    backend: Backend = "native"
    _finite: ClassVar[bool | str] = True  # scikit-learn's `ensure_all_finite`

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Forget any earlier training, and learn from the samples.

        Parameters
        ----------
        X : array or DataFrame
            A row for each sample.
        y : array, optional
            Each sample's target. Networks that learn without a teacher need none.

        Returns
        -------
        self
        """
        self._forget()
        return self._fit(X, y, None, whole=True)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike | None = None, classes: ArrayLike | None = None
    ) -> Self:
        """Go on learning, with one pass over the samples in the order given.

        Parameters
        ----------
        X, y
            As for `fit`.
        classes : array, optional
            All of a classifier's classes. The first call needs them if its `y` lacks any.

        Returns
        -------
        self
        """
        if self.__sklearn_is_fitted__():
            self._require_fitted()
        else:
            self._forget()
        return self._fit(X, y, classes, whole=False)

    @property
    def training_diagram_(self) -> cbd.Diagram:
        """The diagram that learned, with its starting weights and the settings that it last had."""
        return self._cached("training", lambda: with_defaults(self._diagram, self._last_parameters))

    @property
    def recall_diagram_(self) -> cbd.Diagram:
        """The diagram that `predict` runs, one step a sample."""
        return self._cached("recall", self._recall)

    @property
    def weights_(self) -> Any:
        """What was learned. To use other weights, assign them: they cannot be edited in place."""
        return self._learned("W")

    @weights_.setter
    def weights_(self, values: Any) -> None:
        self._assign("W", "weights_", values)

    @property
    def bias_(self) -> Any:
        """The learned bias of each unit. Like `weights_`, it can be assigned but not edited."""
        return self._learned("b")

    @bias_.setter
    def bias_(self, values: Any) -> None:
        self._assign("b", "bias_", values)

    @property
    def n_iter_(self) -> int:
        """The number of epochs that were run."""
        self._require_fitted()
        return self._epochs_run

    def _learned(self, name: str) -> Any:
        """The value of one of the training diagram's Delays."""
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

    def _cached(self, name: str, make: Callable[[], cbd.Diagram]) -> cbd.Diagram:
        """A diagram that is built on first use, and kept until the weights change."""
        self._require_fitted()
        if name not in self._diagrams:  # in a dict, as scikit-learn lets `predict` set no attribute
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
        self._fitted_settings = {
            name: x for name, x in self.get_params().items() if name not in LIVE
        }

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first.")
        if changed := self._changed():
            raise NotFittedError(f"{', '.join(changed)} changed after training: call fit again.")

    def _changed(self) -> list[str]:
        """The settings that are no longer those that the diagrams were built with."""
        changed = []
        for name, before in self._fitted_settings.items():
            now = getattr(self, name)
            if now is not before and not np.array_equal(now, before):
                changed.append(name)
        return changed

    def _choose_start(self, columns: Columns) -> None:
        """Choose the starting weights."""

    def _prepare(self, columns: Columns, whole: bool) -> Columns:
        """The samples to learn from. `whole` is true in `fit`, and false in `partial_fit`."""
        return columns

    def _training(self, batch: int | None) -> cbd.Diagram:
        """The training diagram, with the starting weights in its Delays."""
        raise NotImplementedError

    def _recall(self) -> cbd.Diagram:
        """The recall diagram, with the learned weights in its Constants."""
        raise NotImplementedError

    def _columns(self, X: Any, y: Any, classes: Any, first: bool) -> Columns:
        """The training diagram's inputs by name. `first` is true if nothing is learned yet."""
        return {"x": self._samples(X, first)}

    def _batch_size_for(self, samples: int) -> int | None:
        """The number of samples in a step, or None if the diagram takes them one at a time."""
        return None

    def _epochs_for(self, columns: Columns) -> int:
        """The number of epochs in a whole fit to these samples."""
        return whole_number("epochs", getattr(self, "epochs", 1))

    def _structure(self) -> object:
        """What the training diagram depends on, besides the batch size. A change rebuilds it."""
        return None

    def _parameters(self, columns: Columns) -> dict[str, float]:
        """Values for the training diagram's parameters."""
        return {}

    def _converged(self, errors: list[float]) -> int | None:
        """Which of a round's epochs left nothing to learn, if any. It raises on divergence."""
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
        """X as an array of floats, after scikit-learn's checks."""
        if first or not self._is_plain(X):
            options = {"dtype": np.float64, "order": "C", "ensure_all_finite": self._finite}
            X = validate_data(self, unmasked("X", X), reset=first, **options)
        return np.asarray(X)

    def _recall_on(self, X: ArrayLike, *record: str) -> cbd.Trace:
        """Run the recall diagram on the user's X, and `record` signals besides its outputs."""
        self._require_fitted()
        return self._simulate_recall({"x": self._samples(X)}, *record)

    def _simulate_recall(self, inputs: Columns, *record: str) -> cbd.Trace:
        diagram = self._recall_diagram_for(inputs)
        return cbd.simulate(diagram, inputs=inputs, record=record, backend=self.backend)

    def _recall_diagram_for(self, inputs: Columns) -> cbd.Diagram:
        return self.recall_diagram_

    def _fit(self, X: Any, y: Any, classes: Any, whole: bool) -> Self:
        first = not self.__sklearn_is_fitted__()
        columns = self._columns(X, y, classes, first)
        return self._train(columns, first, whole)

    def _train(self, columns: Columns, first: bool, whole: bool) -> Self:
        if first:
            self._random = check_random_state(getattr(self, "random_state", None))
            self.errors_: list[float] = []
            self._epochs_run = 0
            self._choose_start(columns)
        columns = self._prepare(columns, whole)
        self._batch_rows = self._batch_size_for(samples_in(columns))
        structure = self._batch_rows, self._structure()
        if first or structure != self._built_for:
            self._diagram = self._training(self._batch_rows)
            self._built_for: object = structure
        epochs = self._epochs_for(columns) if whole else 1
        shuffle = whole and getattr(self, "shuffle", False)
        self._run_epochs(columns, epochs, shuffle)
        return self

    def _run_epochs(self, columns: Columns, epochs: int, shuffle: bool) -> None:
        parameters = self._parameters(columns)
        per_round = max(1, ROUND // samples_in(columns))
        with Progress(type(self).__name__, epochs, "epoch") as progress:
            for done in range(0, epochs, per_round):
                now = min(per_round, epochs - done)
                has_converged = self._run_round(columns, now, shuffle, parameters)
                if has_converged:
                    break
                progress.reach(done + now)

    def _run_round(
        self, columns: Columns, epochs: int, shuffle: bool, parameters: dict[str, float]
    ) -> bool:
        """Run some epochs, and say whether there is nothing left to learn."""
        simulation = self._resumed()
        first_step = simulation.steps
        for steps, inputs in self._steps(columns, epochs, shuffle):
            trace = self._advance(simulation, steps, inputs, parameters)
        errors = []
        if "error" in trace:
            errors = epoch_means(trace["error"][first_step:], samples_in(columns), self._batch_rows)
        last = self._converged(errors)
        needed = epochs if last is None else last + 1
        self.errors_ += errors[:needed]
        self._epochs_run += needed
        self._last_parameters = parameters
        self._set_state(trace.final)
        self._running = simulation
        return last is not None

    def _advance(
        self, simulation: cbd.Simulation, steps: int, inputs: Columns, parameters: dict[str, float]
    ) -> cbd.Trace:
        """Take some steps. If one fails, the error names the setting to change."""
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
        """A pickle leaves out the simulation, which holds compiled code."""
        return {name: x for name, x in super().__getstate__().items() if name != "_running"}

    def _steps(self, columns: Columns, epochs: int, shuffle: bool) -> Iterator[tuple[int, Columns]]:
        """A round's steps, a slice at a time: how many there are, and their inputs."""
        return slices(columns, self._batch_rows, epochs, self._random if shuffle else None)


class Decaying(Network):
    """A network whose rate falls like 1 / t over `decay_steps`: by default, over the first fit."""

    epochs: int | None = USUAL_EPOCHS
    learning_rate: float = 0.5
    final_learning_rate: float | None = None  # by default a fiftieth of `learning_rate`
    decay_steps: int | None = None
    initial_weights: ArrayLike | None = None
    shuffle: bool = True
    random_state: Any = None

    def _run_epochs(self, columns: Columns, epochs: int, shuffle: bool) -> None:
        if not self.errors_:
            self._horizon = self._first_horizon(samples_in(columns), epochs)
        super()._run_epochs(columns, epochs, shuffle)

    def _first_horizon(self, samples: int, epochs: int) -> int:
        """The steps of a whole fit, even if the first call is a `partial_fit` of one epoch."""
        planned = max(epochs, self.epochs or USUAL_EPOCHS)
        if self._batch_rows:  # a step is an epoch
            return planned
        if epochs < planned:  # a stream may begin with a single sample
            return max(planned * samples, 1000)
        return planned * samples

    def _parameters(self, columns: Columns) -> dict[str, float]:
        rate = positive("learning_rate", self.learning_rate, most=1)
        final_rate = rate / 50
        if self.final_learning_rate is not None:
            final_rate = positive("final_learning_rate", self.final_learning_rate, most=1)
        steps = self._horizon if self.decay_steps is None else self.decay_steps
        return {"rate": rate, "final rate": final_rate, "horizon": positive("decay_steps", steps)}


def with_defaults(diagram: cbd.Diagram, parameters: dict[str, float]) -> cbd.Diagram:
    """A copy of the diagram in which the parameters have these values by default."""
    copy = diagram.copy()
    for name, value in parameters.items():
        copy.replace(copy.parameters[name], cbd.Parameter(value))
    return copy


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
