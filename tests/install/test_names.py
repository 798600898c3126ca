"""Our packages have names that others use too."""

import pytest

from tests.install.account import account
from tests.stack.instance import Instance
from tests.stack.support import refusal

# One group, so that they share one environment.
pytestmark = [pytest.mark.install, pytest.mark.xdist_group("names")]

INSPECT = """
import sys
from paperclip.stack import environment, startup
with environment.instance():
    startup.set_up_django()
    from django.apps import apps
    from django.conf import settings
    from paperclip.celery import app
    app.loader.import_default_modules()
    scheduled = {entry["task"] for entry in settings.CELERY_BEAT_SCHEDULE.values()}
    assert scheduled and scheduled <= app.tasks.keys(), scheduled - app.tasks.keys()
    # From Django 6, django.tasks would claim this label if it were listed.
    assert apps.get_app_config("tasks").name == "tasks"
    assert apps.get_app_config("tasks").path.startswith(sys.prefix)
"""


@pytest.fixture(scope="module")
def installed(wheel):
    with account() as stranger:
        stranger.install(wheel)
        yield stranger


def test_the_tasks_app_is_ours_and_every_beat_entry_is_a_job(installed, tmp_path):
    result = Instance(tmp_path).run("-P", "-c", INSPECT, program=installed.command("python"))

    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("name", "version"), [("openai-agents", "0.30.0"), ("paperclip", "2.7.4")])
def test_a_distribution_that_overwrites_our_files_is_named(installed, wheel, tmp_path, name, version):
    installed.pip("install", "--no-deps", "--only-binary", ":all:", f"{name}=={version}")
    try:
        result = Instance(tmp_path).run("token", program=installed.command("paperclip"))
    finally:
        installed.pip("uninstall", "--yes", name)
        installed.pip("install", "--no-deps", "--force-reinstall", wheel)

    assert f"distribution `{name}`" in refusal(result)
    assert "environment of its own" in result.stderr
