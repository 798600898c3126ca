import pytest

from tests.stack.instance import Instance


@pytest.fixture
def paperclip(tmp_path):
    """An instance that has not been started."""
    with Instance(tmp_path) as instance:
        yield instance
