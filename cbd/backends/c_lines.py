"""The statements of a C function, tidied for a reader. A variable is declared where it is set."""

import re
import textwrap
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

WORD = r"(?<![.>\w])[A-Za-z]\w*"  # an identifier, but not a struct's member after . or ->
WIDTH = 100  # characters of a line


class Line(NamedTuple):
    """`sets = text;`, or just the text. The head of a `for` sets its counter."""

    depth: int
    text: str
    sets: str | None = None

    @property
    def opens(self) -> bool:
        return self.text.endswith("{")

    def words_read(self) -> list[str]:
        if self.text.startswith("/*"):
            return []
        subscript = (self.sets or "").partition("[")[2]
        return re.findall(WORD, f"{self.text} {subscript}")


def reads_in(lines: list[Line]) -> Counter[str]:
    return Counter(word for line in lines for word in line.words_read())


def without_unread(lines: list[Line], variables: Collection[str]) -> list[Line]:
    """Drop each assignment to a variable that nothing reads, until none is left."""
    reads = reads_in(lines)
    while True:
        kept = []
        for line in reversed(lines):
            if line.sets and line.sets in variables and not reads[line.sets]:
                reads.subtract(line.words_read())
            else:
                kept.append(line)
        if len(kept) == len(lines):
            return lines
        lines = kept[::-1]


def without_copies(lines: list[Line], temporaries: Collection[str]) -> list[Line]:
    """A temporary that only the next statement reads is written inside that statement."""
    reads = reads_in(lines)
    writes = Counter(line.sets for line in lines)
    single = {name for name in temporaries if reads[name] == 1 and writes[name] == 1}
    kept: list[Line] = []
    for line in lines:
        while kept and kept[-1].sets in single and (joined := merged(kept[-1], line)):
            line = joined
            kept.pop()
        kept.append(line)
    return kept


def merged(first: Line, second: Line) -> Line | None:
    """`a = x + 1; b = 2 * a;` as `b = 2 * (x + 1);`, or None if that cannot be, or is too long."""
    if second.opens or first.sets not in second.words_read():
        return None
    value = first.text
    has_operator = value.startswith("-") or " " in re.sub(r"\[[^]]*\]", "", value)
    if has_operator and second.text != first.sets:
        value = f"({value})"
    text = re.sub(rf"(?<![.>\w]){first.sets}\b", value, second.text)
    return second._replace(text=text) if len(text) <= WIDTH - 30 else None


def scope_ends(lines: list[Line]) -> list[int]:
    """For each line, the last at which a variable that it declares can be used."""
    ends = [len(lines)] * len(lines)
    closers = [len(lines)]
    for place in reversed(range(len(lines))):
        if lines[place].text.startswith("}"):
            closers.append(place)
        ends[place] = closers.pop() if lines[place].opens else closers[-1]
    return ends


def declared(lines: list[Line], types: Mapping[str, str]) -> str:
    """The final text. A variable that outlives its braces is declared at the top."""
    writes = Counter(line.sets for line in lines)
    last_use = {}
    for place, line in enumerate(lines):
        for word in (line.sets, *line.words_read()):
            last_use[word] = place
    seen = set()
    top = []
    code = []
    for line, end in zip(lines, scope_ends(lines), strict=True):
        name = line.sets
        kind = ""
        if name and name in types and name not in seen:
            seen.add(name)
            if last_use[name] > end:
                top.append(f"    {types[name]} {name} = 0;")
            elif writes[name] == 1 and not line.opens:
                kind = f"const {types[name]} "
            else:
                kind = f"{types[name]} "
        code.append(written(line, kind))
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*top, "", *code])).strip("\n")


def written(line: Line, kind: str) -> str:
    """One statement, indented and wrapped. `kind` is its type, if it is a declaration."""
    text = line.text
    if line.sets:
        text = f"{kind}{line.sets} = {text}"
        text = f"for ({text}" if line.opens else f"{text};"
    indent = "    " * line.depth
    if text and len(indent + text) <= WIDTH:
        return indent + text
    hanging = indent + ("   " if text.startswith("/*") else "    ")
    if line.sets and not line.opens and len(hanging + line.text) < WIDTH:
        return f"{indent}{kind}{line.sets} =\n{hanging}{line.text};"
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )
