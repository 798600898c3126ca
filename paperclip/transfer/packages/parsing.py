"""YAML, and Markdown with YAML front matter. What is read is plain JSON data of a bounded size."""

import json
import re
from typing import Any

import yaml

from paperclip.lib.errors import Malformed
from paperclip.lib.rest.json import MAX_NESTING, check_storable
from paperclip.transfer.packages.files import broken_package

# Aliases may repeat settings, but not turn a small file into a huge value.
ALIAS_GROWTH, MAX_ALIASED, MAX_VALUES = 50, 10**7, 2 * 10**6
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
# The Node product writes strings as JSON, which does not escape some characters that YAML forbids or reads as line
# breaks.
NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
# That product also reads these keys to the end of the line, so packages have lines like `description: Use when: …`.
BARE_PROSE = re.compile(r"^(name|title|description):[ \t]+([^\s\"'>|&].*)$(?!\n[ \t]+\S)", re.MULTILINE)


class Loader(yaml.CSafeLoader):
    """A loader without YAML 1.1's implicit types, by which `No` is false and `10:30` is 630."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


for tag, pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]{0,17})",
    "float": r"-?[0-9]{1,18}\.[0-9]{1,18}",
    "merge": "<<",
}.items():
    Loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(rf"({pattern})\Z"), None)


def check_size(text: str) -> None:
    """Refuse YAML that is too large. Only the parser's events are read, so nothing is built from a refused file."""
    anchors: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    size = aliased = 0
    for count, event in enumerate(yaml.parse(text, Loader)):
        if getattr(event, "tag", None):
            raise yaml.YAMLError("it uses a YAML tag, and a package holds only plain data")
        if isinstance(event, yaml.ScalarEvent):
            size += len(event.value) + 1
            anchors[event.anchor] = len(event.value) + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchors[anchor] = size - start
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise yaml.YAMLError(f"the alias *{event.anchor} names nothing, or something that contains it")
            size, aliased = size + anchors[event.anchor], aliased + anchors[event.anchor]
        if aliased > min(ALIAS_GROWTH * len(text), MAX_ALIASED):
            raise yaml.YAMLError("its aliases expand to far more than the file holds")
        if len(opened) > MAX_NESTING or count > MAX_VALUES:
            raise yaml.YAMLError(f"it has more than {MAX_NESTING} levels or {MAX_VALUES:,} values")


def count_values(data: Any) -> int:
    """Count the values as `check_size` would, if the data were written and read back."""
    if isinstance(data, dict):
        return 2 + len(data) + sum(map(count_values, data.values()))
    return 2 + sum(map(count_values, data)) if isinstance(data, list) else 1


def read_yaml(path: str, text: str) -> dict[str, Any]:
    text = NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    try:
        check_size(text)
        data = yaml.load(text, Loader)
        check_storable(data)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise broken_package(f"{path} is not valid YAML at line {line}: {error.problem}.") from None
    except (yaml.YAMLError, Malformed) as error:
        raise broken_package(f"{path} cannot be read: {' '.join(str(error).split()).rstrip('.')}.") from None
    if not isinstance(data, dict | None):
        raise broken_package(f"{path} must hold “key: value” lines.")
    return data or {}


def quote_prose(line: re.Match[str]) -> str:
    value = line[2].strip()
    return line[0] if value in ("null", "~") else f"{line[1]}: {json.dumps(value, ensure_ascii=False)}"


def read_page(path: str, text: str) -> tuple[dict[str, Any], str]:
    """The front matter and the body."""
    match = FRONT_MATTER.match(text)
    if match is None:
        if text.lstrip().startswith("---\n"):
            raise broken_package(f"The front matter of {path} has no closing “---” line.")
        return {}, text.strip()
    # The line break stands for the opening “---”, so that an error names the file's own line.
    return read_yaml(path, "\n" + BARE_PROSE.sub(quote_prose, match[1])), text[match.end() :].strip("\n")
