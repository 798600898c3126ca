from tests.stack.conftest import paperclip

__all__ = ["paperclip"]
