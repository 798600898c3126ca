import re

from django.test import Client

from paperclip.routines.models import Routine
from tests.requests import add_routine, reloaded


def test_a_routine_is_made_scheduled_run_and_turned_off(world, board):
    typed = {"title": "Report on {{area}}", "assignee_agent_id": world.cmo.id, "variables": "area*\r\ntone = dry"}
    assert "is no variable" in board.submit("/ACME/routines/new", typed | {"variables": "a b"}).text
    url = board.submit("/ACME/routines/new", typed).redirect_chain[-1][0]
    assert "five fields" in board.submit(url, {"cron_expression": "daily"}, do="add_schedule").text
    schedule = {"cron_expression": "0 9 * * 1", "timezone": "Asia/Tokyo"}
    assert "cannot give a value for area" in board.submit(url, schedule, do="add_schedule").text
    assert "needs a value for area" in board.submit(url, do="run_routine").text
    assert "ACME-1 Report on sales" in board.submit(url, {"value-area": "sales"}, do="run_routine").text
    assert "so no task was made" in board.submit(url, {"value-area": "ads"}, do="run_routine").text
    board.submit(f"{url}/edit", {"variables": "area* = sales"})
    board.submit(url, schedule, do="add_schedule")
    assert Routine.objects.get().triggers.get().next_run_at.hour == 0
    board.submit(url, do="turn_off")
    assert "turned off" in board.get("/ACME/activity?about=routine").text
    board.submit(url, do="remove_trigger")
    assert not Routine.objects.get().triggers.exists()


def test_an_edit_leaves_other_variables_as_they_were(world, board):
    routine = add_routine(world, variables=[{"name": "intro", "defaultValue": "Two\nlines"}])
    url = f"{routine.get_absolute_url()}/edit"
    board.submit(url, {"variables": board.form(url)["variables"] + "\r\nmore"})
    assert [variable["defaultValue"] for variable in reloaded(routine).variables] == ["Two\nlines", None]


def test_a_webhooks_secret_is_shown_once_and_works(world, board):
    url = add_routine(world).get_absolute_url()

    def shown(response):
        return re.findall(r'<input readonly value="([^"]+)"', response.text)

    address, old = shown(board.submit(url, do="add_trigger_webhook"))
    _, new = shown(board.submit(url, do="rotate_trigger_secret"))
    assert not any(text in board.get(url).text for text in (address, new))
    calls = [Client(headers={"Authorization": f"Bearer {secret}"}) for secret in (old, new)]
    assert [call.post(address, {}, "application/json").status_code for call in calls] == [401, 202]


def test_the_next_time_has_a_clock_time(world, board):
    routine = add_routine(world)
    routine.triggers.all().delete()
    url = routine.get_absolute_url()
    board.submit(url, {"cron_expression": "30 9 * * 1", "timezone": "Asia/Tokyo"}, do="add_schedule")
    assert re.search(r"</time>, Mon \d+ \w+ at 09:30 JST", board.get(url).text)
    assert re.search(r"</time>, Mon \d+ \w+ at 00:30 UTC", board.get("/ACME/routines").text)
