import sys

import pytest

from paperclip.cli import progress as meter
from paperclip.stack.processes import wait_until


@pytest.mark.parametrize(("is_live", "ending"), [(False, "\n"), (True, "\r")], ids=["log", "terminal"])
def test_it_goes_on_speaking_through_one_long_call(capsys, monkeypatch, is_live, ending):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_live)
    monkeypatch.setattr(meter, "LIVE_PAUSE_SEC" if is_live else "LOG_PAUSE_SEC", 0.01)
    heard = []

    def has_repeated():
        heard.append(capsys.readouterr().err)
        return "".join(heard).count("Adding tasks: 1,500 of 20,000 (") > 2

    with meter.ProgressMeter() as progress:
        progress("Adding tasks", 1500, 20_000)
        assert wait_until(has_repeated, 10)
    assert f" s){ending}" in "".join(heard)
    assert capsys.readouterr().err.endswith(meter.ERASE_LINE) == is_live


def test_quick_work_says_nothing(capsys):
    with meter.ProgressMeter() as progress:
        progress("Adding tasks", 1, 2)
    assert capsys.readouterr() == ("", "")
