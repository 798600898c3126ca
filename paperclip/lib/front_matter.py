"""Writing YAML, and Markdown with YAML front matter."""

import re
from typing import Any

import yaml


class Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def represent_text(dumper: Dumper, text: str) -> yaml.ScalarNode:
    """Anything but a single word is quoted, so that it stays on one line and no reader takes it for another type."""
    is_word = re.fullmatch(r"[A-Za-z][\w.-]*", text)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="" if is_word else '"')


Dumper.add_representer(str, represent_text)


def write_yaml(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=-1)


def write_page(front: dict[str, Any], body: str) -> str:
    return f"---\n{write_yaml(front)}---\n\n{body}\n"
