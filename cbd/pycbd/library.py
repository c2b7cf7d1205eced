"""The standard blocks. Each class is only a signature: `cbd.course` has its meaning."""

from collections.abc import Iterable
from typing import Any, ClassVar

from cbd import course
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError
from cbd.pycbd.base import BaseBlock
from cbd.pycbd.ports import Port

__all__ = [
    "ABSBlock", "AbsBlock", "AddOneBlock", "AdderBlock", "AndBlock", "ClampBlock", "ConstantBlock",
    "DelayBlock", "DeltaTBlock", "DerivatorBlock", "EqualsBlock", "FMUBlock", "GainBlock",
    "GenericBlock", "IntBlock", "IntegratorBlock", "InverterBlock", "LessThanBlock",
    "LessThanOrEqualsBlock", "MaxBlock", "MinBlock", "ModuloBlock", "MultiplexerBlock",
    "NegatorBlock", "NotBlock", "OrBlock", "PowerBlock", "ProductBlock", "RootBlock", "ScopeBlock",
    "SequenceBlock", "SplitBlock", "TimeBlock",
]  # fmt: skip
STEP_PORTS = ("DT", "delta_t")  # in the newest year, and up to 2021
ATTRIBUTES = ("_value", "_tolerance", "_use_const", "min", "max")  # where pyCBD keeps settings


class CourseBlock(BaseBlock):
    """The block of `cbd.course` that the class is named after."""

    _kind: ClassVar[str] = ""
    _failure: ClassVar[type[Exception] | None] = None  # what experiments expect it to raise

    def __init_subclass__(cls) -> None:
        if cls.__name__.removesuffix("Block") in course.KINDS and not cls._kind:
            cls._kind = cls.__name__

    def __init__(self, block_name: str, **settings: Any) -> None:
        self._settings = settings
        inside = self._diagram()
        super().__init__(block_name, inside.inputs, inside.outputs)

    def __setattr__(self, name: str, value: Any) -> None:
        """In pyCBD, setting one of these changes the block. Here it would do nothing."""
        is_private = name.startswith(f"_{self._kind}__")
        is_setting = name in ATTRIBUTES and name.lstrip("_") in vars(self).get("_settings", ())
        if (is_private or is_setting or name == "compute") and not self._has_compute():
            problem = f"the attribute {name} of {self} cannot be set."
            raise DiagramError(problem, remedy="Make a new block, or use setValue on a Constant.")
        super().__setattr__(name, value)

    def _diagram(self, **more: Any) -> Diagram:
        return course.block(self._kind, **self._settings | more)


class ManyInputs(CourseBlock):
    def __init__(self, block_name: str, numberOfInputs: int = 2, **settings: Any) -> None:
        super().__init__(block_name, numberOfInputs=numberOfInputs, **settings)

    def getNumberOfInputs(self) -> int:
        return int(self._settings["numberOfInputs"])


class WithTolerance(CourseBlock):
    _failure = ZeroDivisionError

    def __init__(self, block_name: str, tolerance: float = 1e-30) -> None:
        super().__init__(block_name, tolerance=tolerance)


class WithMemory(CourseBlock):
    """A block that waits for IC in iteration 0, and after that for the ports in `_later`."""

    _later: ClassVar[tuple[str, ...]] = ()

    def getDependencies(self, curIteration: int) -> list[Port]:
        names = self._later if curIteration else ("IC",)
        return [port.source for port in self.getInputPorts() if port.name in names and port.source]


class WithStep(WithMemory):
    """A block that gets a port for its step, DT or delta_t, once that is connected."""

    def getInputPortByName(self, name: str) -> Port:
        return self.addInputPort(name) if name in STEP_PORTS else super().getInputPortByName(name)


class ConstantBlock(CourseBlock):
    def __init__(self, block_name: str, value: Any = 0.0) -> None:
        super().__init__(block_name, value=value)

    def getValue(self) -> Any:
        return self._settings["value"]

    def setValue(self, value: Any) -> None:
        """During a run, it holds from the next step on."""
        self._settings["value"] = value


class GainBlock(CourseBlock):
    def __init__(self, block_name: str, value: float) -> None:
        super().__init__(block_name, value=value)


class TimeBlock(CourseBlock):
    def __init__(self, block_name: str) -> None:
        super().__init__(block_name, ports=["relative"])


class DeltaTBlock(CourseBlock):
    def __init__(self, block_name: str, min: float = 0.0) -> None:
        super().__init__(block_name, min=min)

    def getValue(self) -> float:
        return float(max(self.getClock().getDeltaT(), self._settings["min"]))


class SequenceBlock(CourseBlock):
    def __init__(self, block_name: str, sequence: Iterable[float]) -> None:
        super().__init__(block_name, sequence=list(sequence))


class GenericBlock(CourseBlock):
    def __init__(self, block_name: str, block_operator: str | None = None) -> None:
        super().__init__(block_name, block_operator=block_operator)


class ClampBlock(CourseBlock):
    def __init__(
        self, block_name: str, min: float = -1, max: float = 1, use_const: bool = True
    ) -> None:
        super().__init__(block_name, min=min, max=max, use_const=use_const)


class MultiplexerBlock(ManyInputs):
    _failure = IndexError

    def __init__(self, block_name: str, numberOfInputs: int = 2, zero: bool = True) -> None:
        super().__init__(block_name, numberOfInputs, zero=zero)


class SplitBlock(CourseBlock):
    def __init__(self, block_name: str, numberOfOutputs: int = 2) -> None:
        super().__init__(block_name, numberOfOutputs=numberOfOutputs)


class ScopeBlock(CourseBlock):
    def __init__(self, block_name: str, k: int = 1) -> None:
        super().__init__(block_name, k=k)


class FMUBlock(WithMemory):
    """Like a Delay, it gives what came of the input of the step before."""

    def __init__(
        self, block_name: str, fmu_path: str, input_name: str = "u", output_name: str = "y"
    ) -> None:
        super().__init__(block_name, path=fmu_path, inputs=[input_name], outputs=[output_name])

    def _diagram(self, **more: Any) -> Diagram:
        from cbd.formats.fmu import load_fmu  # which needs FMPy

        d = Diagram("FMU")
        d.is_block = True
        d.output("OUT1", load_fmu(**self._settings)(d.input("IN1")))
        return d

    def close(self) -> None:
        """Each run frees its own instance."""


class DerivatorBlock(WithStep):
    _later = ("IN1", *STEP_PORTS)


class IntegratorBlock(WithStep): ...


class DelayBlock(WithMemory): ...


class InverterBlock(WithTolerance): ...


class RootBlock(WithTolerance): ...


class AdderBlock(ManyInputs): ...


class ProductBlock(ManyInputs): ...


class MinBlock(ManyInputs): ...


class MaxBlock(ManyInputs): ...


class AndBlock(ManyInputs): ...


class OrBlock(ManyInputs): ...


class NegatorBlock(CourseBlock): ...


class AddOneBlock(CourseBlock): ...


class AbsBlock(CourseBlock): ...


class IntBlock(CourseBlock): ...


class NotBlock(CourseBlock): ...


class ModuloBlock(CourseBlock): ...


class PowerBlock(CourseBlock): ...


class LessThanBlock(CourseBlock): ...


class LessThanOrEqualsBlock(CourseBlock): ...


class EqualsBlock(CourseBlock): ...


ABSBlock = AbsBlock
