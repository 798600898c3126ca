import re
from typing import Any

import yaml


class Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def is_prose(text: str) -> bool:
    return not re.fullmatch(r"[A-Za-z][\w.-]*", text)


def write_yaml(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=-1)


def write_page(front: dict[str, Any], body: str) -> str:
    return f"---\n{write_yaml(front)}---\n\n{body}\n"
