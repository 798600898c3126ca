"""A form field for a routine's variables, which a person types one on each line."""

import re
from typing import Any

from django import forms

from paperclip.routines.firing import LONGEST_VALUE

MAX_VARIABLES = 50
LINE = re.compile(r"(\w{1,64})\s*(\*)?\s*(?:=\s*(.*))?")
Variable = dict[str, Any]


def line_of(variable: Variable) -> str:
    default = " ".join((variable["defaultValue"] or "").split())
    return str(variable["name"]) + "*" * bool(variable["required"]) + (f" = {default}" if default else "")


def as_lines(variables: list[Variable]) -> str:
    return "\n".join(map(line_of, variables))


def from_lines(text: str, stored: list[Variable]) -> list[Variable]:
    """Parse the lines. An unchanged line keeps its stored variable, because a stored default may have line breaks."""
    untouched = {line_of(variable): variable for variable in stored}
    return [untouched.get(line) or read_line(line) for line in map(str.strip, text.splitlines()) if line]


def read_line(line: str) -> Variable:
    found = LINE.fullmatch(line)
    if found is None:
        raise forms.ValidationError(f"“{line[:80]}” is no variable. Write name, name* or name = default.")
    if len(found[3] or "") > LONGEST_VALUE:
        raise forms.ValidationError(f"The default of {found[1]} is over {LONGEST_VALUE} characters.")
    return {"name": found[1], "defaultValue": found[3] or None, "required": bool(found[2])}


class VariableLines(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            required=False,
            label="Variables",
            widget=forms.Textarea({"rows": 2}),
            help_text="One a line: name, name* if it is required, or name = default. Each fills {{name}} above.",
        )

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def validate(self, value: str) -> None:
        names = [variable["name"] for variable in from_lines(value, [])]
        if len(names) > MAX_VARIABLES:
            raise forms.ValidationError(f"A routine can have at most {MAX_VARIABLES} variables.")
        if len(set(names)) < len(names):
            raise forms.ValidationError("Each variable needs its own name.")
