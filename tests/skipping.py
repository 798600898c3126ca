import os

import pytest


def skip_outside_ci(reason):
    """A developer's machine may lack something. In CI that is a failure, so that a green run has tested it all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
