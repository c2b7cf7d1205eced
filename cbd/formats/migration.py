"""From the record of a diagram in format version 1 to the same in version 2.

Version 1 did not say which groups are library blocks, nor what their pictures show. This module
works that out from each group's kind and contents. The tables below describe the library as it was
in release 0.1.0, so do not update them when the library changes. A malformed entry is skipped here,
and reported when the record is read.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from cbd.blocks import Array
from cbd.build.composites import LONGEST_SETTING
from cbd.formats.limits import require_depth
from cbd.formats.records import GetArray, Record
from cbd.formats.settings import group_setting_to_record

# The parts that each standard block always had. They tell it from a user's block of the same name.
STANDARD = {
    "clip": {"maximum", "minimum"},
    "dead_zone": {"clip", "Adder"},
    "delay_by": {"ring", "Tick"},
    "derivator": {"Delay", "Tick", "TimeStep", "Select", "Sample"},
    "difference": {"Delay", "Tick", "Divide", "Select", "Sample"},
    "integral": {"x", "Integrator"},
    "lookup": {"Compare", "Constant"},
    "mod": {"fmod", "HardLimit", "Select"},
    "multiplexer": {"trunc", "Check"},
    "pid": {"integral", "filter"},
    "pulse": {"Time", "floor", "Check"},
    "ramp": {"Time", "step"},
    "rate_limiter": {"last", "clip", "Sample"},
    "relay": {"on", "off", "Hold"},
    "relu": {"maximum"},
    "running_sum": {"y", "Delay", "Product", "Adder"},
    "sample_and_hold": {"Sample"},
    "saturation": {"maximum", "minimum"},
    "sequence": {"Tick", "fmod"},
    "sigmoid": {"exp", "Adder", "Divide"},
    "sine": {"Time", "sin"},
    "softmax": {"exp", "Divide"},
    "state_space": {"x", "Constant"},
    "step": {"Time", "Compare", "Select"},
    "transfer_function": {"x1"},
}
BORROWED_ICONS = {"clip": "saturation", "difference": "derivator", "running_sum": "integral"}
# These counted ticks with a Tick block. An Age block does too, and goes on in a resumed run.
COUNT_THEIR_AGE = {"delay_by", "derivator", "difference", "sample_and_hold"}
TRUTH_VALUES = {"discrete", "interpolate"}  # settings of standard blocks, written as "0" and "1"
COURSE = {
    "Abs", "AddOne", "Adder", "And", "Clamp", "Constant", "Delay", "DeltaT", "Derivator", "Equals",
    "Gain", "Generic", "Int", "Integrator", "Inverter", "LessThan", "LessThanOrEquals", "Max",
    "Min", "Modulo", "Multiplexer", "Negator", "Not", "Or", "Power", "Product", "Root", "Sequence",
    "Time",
}  # fmt: skip
ROUNDING = 1e-14  # of a coefficient that is worked out again, relative to the largest


def migrate(record: Any, get_array: GetArray, depth: int = 0) -> None:
    """Change the record in place. Each block keeps its number and `id`, so paths stay valid."""
    require_depth(depth)
    old = OldDiagram(record, get_array)
    for block in old.blocks.values():
        if block.get("block") == "Piecewise" and isinstance(block.get("inputs"), list):
            # Its second input was the time of its next jump, which the solver now finds itself.
            block["inputs"] = block["inputs"][:1]
        if "body" in block:
            migrate(block["body"], get_array, depth + 1)
    for path in old.groups:  # outer groups first, as they are judged by their unchanged contents
        old.declare(path)


def entries(record: Any, key: str) -> Iterator[tuple[str, Record]]:
    """The well-formed blocks or groups, with their paths."""
    listed = record.get(key) if isinstance(record, dict) else None
    for entry in listed if isinstance(listed, list) else ():
        if isinstance(entry, dict):
            name = entry.get("name") or entry.get("id")
            group = entry.get("group", "")
            if isinstance(name, str) and isinstance(group, str):
                yield f"{group}/{name}" if group else name, entry


class OldDiagram:
    """One diagram's record, by paths. `declare` adds to it what version 2 says of a group."""

    def __init__(self, record: Any, get_array: GetArray) -> None:
        self.get_array = get_array
        self.arrays: dict[str, Array] = {}  # the Constants that were read, by path
        self.groups = dict(entries(record, "groups"))
        self.blocks = dict(entries(record, "blocks"))
        self.members: dict[str, dict[str, Record]] = defaultdict(dict)  # blocks, by their group
        for path, block in self.blocks.items():
            self.members[block.get("group", "")][path] = block
        self.children: dict[str, dict[str, Record]] = defaultdict(dict)
        for path, group in self.groups.items():
            self.children[group.get("group", "")][path] = group

    def declare(self, path: str) -> None:
        group = self.groups[path]
        kind = group.get("kind", "")
        if "settings" in group:
            numbers = {name: float(x) for name, x in group["settings"].items()}
            group["settings"] = {name: group_setting_to_record(x) for name, x in numbers.items()}
        if kind == "algebraic loop" or (not kind and group["name"] == "(solver)"):
            group["generated"] = True
        if not kind or not isinstance(kind, str):
            return
        if self._is_standard(path):
            self._declare_standard(path)
        if self._is_loop(path):
            results = {at: x for at, x in self.members[path].items() if x["block"] == "Result"}
            group["outputs"] = {block["output"]: at for at, block in results.items()}
            group["is_block"] = True
        elif self._is_composite(path) or self._is_of_the_course(path):
            group["is_block"] = True

    def _has_named_ports(self, path: str) -> bool:
        """A sub-diagram's inputs became Wires of the same names inside it."""
        inputs = self.groups[path].get("inputs", {})
        return any(at == f"{path}/{port}" for port, at in inputs.items())

    def _is_composite(self, path: str) -> bool:
        """A `@cbd.block`, or a block that a draw.io file did not draw: their ports had no names."""
        group = self.groups[path]
        if group.get("inputs"):
            return not self._has_named_ports(path)
        outputs = list(group.get("outputs", {}))
        if not outputs:  # a rewrite made it
            return bool(group["kind"] == "start")
        return "settings" in group or outputs[0] in ("out", "out1")

    def _is_of_the_course(self, path: str) -> bool:
        """A student's class may have the same name and ports, but has parts with names too."""
        group = self.groups[path]
        ports = group.get("inputs", {}).values()
        named = [at for at, x in self.members[path].items() if "name" in x and at not in ports]
        return (
            group["kind"].removesuffix("Block") in COURSE
            and list(group.get("outputs", {})) == ["OUT1"]
            and not named
            and all(map(self._is_standard, self.children[path]))
        )

    def _is_loop(self, path: str) -> bool:
        """Whether `cbd.loop` made it: it holds a Loop and that Loop's results."""
        kinds = [block.get("block") for block in self.members[path].values()]
        only = all(kind in ("Loop", "Result", "Constant") for kind in kinds)
        return only and kinds.count("Loop") == 1 and not self.groups[path].get("outputs")

    def _is_standard(self, path: str) -> bool:
        group = self.groups[path]
        kind = str(group.get("kind"))
        if kind not in STANDARD or self._has_named_ports(path):
            return False
        held = {str(child.get("kind")) for child in self.children[path].values()}
        for block in self.members[path].values():
            name = str(block.get("name")).partition("[")[0]  # x[0], once it is expanded
            held |= {name, str(block.get("block")), str(block.get("function"))}
        return STANDARD[kind] <= held

    def _declare_standard(self, path: str) -> None:
        group = self.groups[path]
        kind = group["kind"]
        group["icon"] = BORROWED_ICONS.get(kind, kind)
        settings = dict(group.get("settings", {}))
        for name in TRUTH_VALUES & settings.keys():
            settings[name] = bool(settings[name])
        if kind in ("clip", "saturation"):
            settings |= self._limits(path)
        elif kind == "dead_zone":
            for child in self.children[path]:
                settings |= self._limits(child)
        elif kind == "transfer_function":
            settings |= self._fraction(path)
        elif kind == "mod":
            settings |= self._declare_remainder(path)
        if settings:
            group["settings"] = settings
        if kind in COUNT_THEIR_AGE:
            for block in self.members[path].values():
                if block.get("block") == "Tick":
                    block["block"] = "Age"

    def _literal(self, at: Any, within: str) -> Any:
        """The setting that an unnamed Constant in a group stands for, or else None."""
        match self.members[within].get(str(at)):
            case {"block": "Constant", "id": _, "value": stored}:
                if at not in self.arrays:  # many blocks may read one large Constant
                    self.arrays[at] = self.get_array(stored)
                value = self.arrays[at]
                if value.size <= LONGEST_SETTING:
                    setting = tuple(value.ravel().tolist()) if value.ndim else float(value)
                    return group_setting_to_record(setting)
        return None

    def _limits(self, path: str) -> Record:
        """The `low` and `high` of a group that computes minimum(high, maximum(low, u))."""
        limits = {}
        for block in self.members[path].values():
            match block:
                case {"function": "maximum", "inputs": [limit, _]}:
                    limits["low"] = self._literal(limit, path)
                case {"function": "minimum", "inputs": [limit, _]}:
                    limits["high"] = self._literal(limit, path)
        return {name: value for name, value in limits.items() if value is not None}

    def _declare_remainder(self, path: str) -> Record:
        """Give a % b its ports, and return its settings."""
        group = self.groups[path]
        members = self.members[path]
        settings: Record = {}
        if sum(block.get("block") == "Select" for block in members.values()) > 1:
            return settings  # it was expanded, into a remainder for each element
        for at, block in members.items():
            match block:
                case {"function": "fmod", "inputs": [a, b]}:
                    for name, source in {"a": a, "b": b}.items():
                        if (value := self._literal(source, path)) is not None:
                            settings[name] = value
                        elif source not in members:
                            group.setdefault("inputs", {})[name] = source
                case {"block": "Select"}:
                    group["outputs"] = {"out": at}
        return settings

    def _fraction(self, path: str) -> Record:
        """A transfer function's numerator and denominator, read back from its blocks.

        It was built in controllable form: a chain of states, with a weighted sum of them fed back
        to the first, and another as the output. The denominator that this gives starts with 1.
        """
        members = self.members[path]
        states = [at for at, x in members.items() if x.get("block") in ("Integrator", "Delay")]
        result = self.groups[path].get("outputs", {}).get("out")
        if not (states and result and members[states[0]].get("inputs")):
            return {}
        feedback = self._weights(members[states[0]]["inputs"][0], path)
        output = self._weights(result, path)
        bottom = np.array([1, *(-feedback.pop(state, 0) for state in states)], dtype=float)
        top = np.array([0, *(output.pop(state, 0) for state in states)], dtype=float)
        if len(feedback | output) != 1:  # only its input should be left
            return {}
        with np.errstate(all="ignore"):
            top += sum(output.values()) * bottom  # what went straight from input to output
        top[abs(top) <= ROUNDING * abs(top).max()] = 0
        fraction = {"numerator": np.trim_zeros(top, "f"), "denominator": bottom}
        settings = {name: group_setting_to_record(tuple(x)) for name, x in fraction.items()}
        if members[states[0]]["block"] == "Delay":
            settings["discrete"] = True
        return settings

    def _weights(self, total: str, within: str) -> dict[str, float]:
        """The terms of a weighted sum, by the paths of their signals."""
        members = self.members[within]
        is_sum = members.get(total, {}).get("block") == "Adder"
        weights = {}
        for term in members[total]["inputs"] if is_sum else [total]:
            match members.get(term):
                case {"block": "Product", "inputs": [factor, signal]}:
                    weights[signal] = float(self._literal(factor, within) or 0)
                case _:
                    weights[term] = 1.0
        return weights
