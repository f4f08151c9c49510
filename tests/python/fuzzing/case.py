"""A program with its inputs and its mode, as the text of a test."""

import re
from dataclasses import dataclass, replace

from fuzzing.compare import check, sample
from packing import pack4, row_major, strided, texel2x2

# What the text may name.
NAMES = {function.__name__: function for function in (check, sample, pack4, row_major, strided, texel2x2)}


def variables_in(text):
    return re.findall(r"\bv\d+\b", text)


def made_by(line):
    """The variable that a line defines, or None if it assigns in place."""
    return match[1] if (match := re.match(r"(v\d+) = ", line)) else None


@dataclass(frozen=True)
class Case:
    # From each variable to the call of `sample` that gives it.
    inputs: dict
    lines: list
    results: list
    mode: str

    def pruned(self):
        """Without what no result needs. Assignments stay, since they reach results through views."""
        needed, lines = set(self.results), []
        for line in reversed(self.lines):
            if made_by(line) in {*needed, None}:
                lines.insert(0, line)
                needed.update(variables_in(line))
        return replace(
            self, inputs={name: text for name, text in self.inputs.items() if name in needed}, lines=lines
        )

    def definition(self):
        body = [*self.lines, f"return {', '.join(self.results)}"]
        return [f"def program({', '.join(['ts', *self.inputs])}):", *(f"    {line}" for line in body)]

    def statements(self):
        samples = [f"{name} = {text}" for name, text in self.inputs.items()]
        return [
            *self.definition(),
            "",
            *samples,
            f"check({', '.join(['program', repr(self.mode), *self.inputs])})",
        ]

    def run(self):
        exec("\n".join(self.statements()), dict(NAMES))

    def as_test(self, name):
        return "\n".join([f"def test_{name}():", *(f"    {line}".rstrip() for line in self.statements())])
