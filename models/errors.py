"""The networks' errors. Each holds the setting at fault, so that a command can name its option."""

from dataclasses import dataclass

from cbd import DiagramError, SimulationError


@dataclass(eq=False, repr=False, kw_only=True)
class SettingError(DiagramError):
    """A setting's value cannot be used. The problem is the `setting`, then its `requirement`."""

    setting: str = ""
    requirement: str = ""


def bad_setting(setting: str, requirement: str) -> SettingError:
    """For example, `bad_setting("epochs", "must be above 0.")`."""
    return SettingError(f"{setting} {requirement}", setting=setting, requirement=requirement)


@dataclass(eq=False, repr=False, kw_only=True)
class TrainingError(SimulationError):
    """Training diverged or broke down. If a `setting` may be to blame, it had this `value`."""

    setting: str | None = None
    value: float | None = None

    def __str__(self) -> str:
        return f"training failed: {super().__str__()}"


def lower_the_rate(name: str, rate: float) -> str:
    """The remedy for divergence, for a user who knows the learning rate by this name."""
    return f"Lower {name} from {rate:g}, or scale the data."
