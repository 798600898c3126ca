"""What the commands do. Each module is loaded when a command first uses it, as `handlers.NAME`.

Every command shares one command line. `paperclip up` must stay small, and so free of Django, and models can be
imported only once a command has started Django on the data directory that its options name.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paperclip.cli.handlers import access, backup, database, doctor, doctor_checks, mcp, start, transfer
else:

    def __getattr__(name: str) -> ModuleType:
        return import_module(f"{__name__}.{name}")


__all__ = ["access", "backup", "database", "doctor", "doctor_checks", "mcp", "start", "transfer"]
