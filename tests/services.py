"""A pytest plugin that gives each pytest process a PostgreSQL, a Redis and a data directory of its own."""

import os
import tempfile
from contextlib import ExitStack

import pytest

from paperclip.stack import environment
from paperclip.stack.errors import StackError

# These only say where the programs come from.
KEPT = {"PAPERCLIP_CACHE_DIR", "PAPERCLIP_CONDA_CHANNEL", "PAPERCLIP_REFERENCE_DIR"}


def neutral_environment():
    """This process's environment, less whatever points at an instance or a database."""
    prefixes = ("PAPERCLIP_", "PG", "CELERY_", "DATABASE_URL", "REDIS_URL", "DJANGO_SETTINGS_MODULE")
    return {name: value for name, value in os.environ.items() if name in KEPT or not name.startswith(prefixes)}


# pytest-django reads the settings in this same hook.
@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    stack = ExitStack()
    early_config.add_cleanup(stack.close)
    for name in os.environ.keys() - neutral_environment().keys():
        del os.environ[name]
    os.environ["PAPERCLIP_DATA_DIR"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="paperclip-test-"))
    try:
        stack.enter_context(environment.instance())
    except StackError as error:
        raise pytest.UsageError(str(error)) from error
