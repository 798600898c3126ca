"""What the commands do. Each module is loaded when a command first uses it, as `handlers.NAME`.

All commands share one entry point, which cannot import these modules. `paperclip up` must not load Django, to save
memory, and models can be imported only after a command has started Django on the data directory that it names.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paperclip.cli.handlers import access, backup, database, demo, doctor, doctor_checks, mcp, start, transfer
else:

    def __getattr__(name: str) -> ModuleType:
        return import_module(f"{__name__}.{name}")


__all__ = ["access", "backup", "database", "demo", "doctor", "doctor_checks", "mcp", "start", "transfer"]
