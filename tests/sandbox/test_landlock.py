"""Older kernels. A newer one acts as they do when it is asked to guard only what they know."""

import pytest

from paperclip.sandbox import landlock_init
from tests.sandbox.decoys import expected, planted, results
from tests.sandbox.launching import in_landlock

OLDER = """
import sys
with open({path!r}) as file:
    exec(file.read(), init := {{"__name__": "init"}})
init["version"] = lambda: {version}
init["main"](sys.argv[1])
"""


@in_landlock
@pytest.mark.parametrize("version", [landlock_init.OLDEST_VERSION, landlock_init.SIGNALS_VERSION])
def test_each_version_guards_what_the_table_says(launcher, home, data, tmp_path, monkeypatch, version):
    if landlock_init.version() < version:
        pytest.skip("This kernel is older.")
    (program := tmp_path / "init.py").write_text(OLDER.format(path=landlock_init.__file__, version=version))
    monkeypatch.setattr(landlock_init, "__file__", str(program))
    monkeypatch.setattr(landlock_init, "version", lambda: version)

    with planted(home, data) as script:
        launcher.shell(script)

    assert results(launcher.output) == expected("landlock", "process")
