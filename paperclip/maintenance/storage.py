"""The storage backend for attachments on the local disk."""

import os
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from paperclip.stack.datadir import sync


class DurableStorage(FileSystemStorage):
    """A file is on the disk before its row commits, and a write that fails leaves nothing."""

    def _save(self, name: str, content: "File[Any]") -> str:
        try:
            name = str(super()._save(name, content))  # type: ignore[misc]
            path = Path(self.path(name))
            for step in (path, path.parent, path.parent.parent):
                sync(step)
        except OSError:
            if os.path.isfile(self.path(name)):
                self.delete(name)
            raise
        return name
