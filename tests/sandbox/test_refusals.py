"""Which setting a run is told of when its sandbox refuses something, and where that is shown."""

import sys

import pytest

from agents.models import Run
from tests.admin.support import Admin
from tests.pages.support import Member
from tests.sandbox.decoys import plant
from tests.sandbox.launching import confined, hire_script, in_bubblewrap, run_once

pytestmark = pytest.mark.slow
PYTHON = f"{sys.executable} -ISc"


@confined
@pytest.mark.parametrize(
    ("script", "setting", "value"),
    [
        ("cat {home}/notes/a", "readPaths", "notes/a"),
        ("cat '{home}/my notes/a'", "readPaths", "my notes/a"),
        (PYTHON + " 'open(\"{home}/notes/a\")'", "readPaths", "notes/a"),
        ("echo >{home}/notes/a", "writePaths", "notes/a"),
        ("touch {home}/notes/new", "writePaths", "notes"),
        (PYTHON + ' \'open("{home}/notes/new", "w")\'', "writePaths", "notes"),
        ("echo >{home}/shown/a", "writePaths", "shown/a"),
    ],
)
def test_the_setting_that_is_named_allows_it(launcher, home, script, setting, value):
    for folder in ("notes", "my notes", "shown"):
        plant(home / folder / "a")
    launcher.config["readPaths"] = ["~/shown"]

    assert not launcher.can("sh", "-c", script.format(home=home))
    assert launcher.refusals == [(setting, str(home / value))]

    launcher.config[setting] = [str(home / value)]
    assert launcher.can("sh", "-c", script.format(home=home))


@confined
@pytest.mark.parametrize(
    "script",
    [
        "cat {home}/notes/absent",
        "cat /usr/absent $PWD/absent ~/absent",
        "cat {data}/secret-key",
        "touch {home}/absent/folder/a",
        "ls {home}",
        "echo 'No such file or directory: /tmp/paperclip-absent'",
        "echo 'GET /api/issues: Permission denied'",
    ],
)
def test_nothing_is_advised_where_no_setting_would_help(launcher, home, data, script):
    plant(home / "notes/a")
    plant(data / "secret-key")

    launcher.shell(script.format(home=home, data=data))

    assert launcher.refusals == []


@in_bubblewrap
def test_the_api_the_runs_page_and_the_admin_show_them(world, sandbox, home):
    notes = plant(home / "notes")
    run = run_once(world, agent := hire_script(world, f"cat {notes}"))
    assert run["refusals"] == [{"setting": "readPaths", "value": str(notes)}]
    Run.objects.update(refusals=[*run["refusals"], {"setting": "allowedDomains", "value": "<b>.example.com"}])
    row = Run.objects.get()

    page = Member(world.user).get(row.get_absolute_url()).text
    admin = Admin(world.user).client.get(f"/admin/agents/run/{row.id}/change/").text

    for text in (page, admin):
        assert all(words in text for words in (str(notes), "(readPaths)", "&lt;b&gt;.example.com", "(allowedDomains)"))
    assert f'href="{agent.get_absolute_url()}/edit"' in page
    assert "Refused by" not in Member(world.person("viewer")).get(row.get_absolute_url()).text
