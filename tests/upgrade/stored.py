"""Has a release make a data directory, a backup and an export, and notes what they held."""

from dataclasses import dataclass
from pathlib import Path

from tests.end_to_end.company import eventually
from tests.upgrade.instances import Released
from tests.upgrade.launched import add_launched_agents
from tests.upgrade.office import Office
from tests.upgrade.outline import outline
from tests.upgrade.pages import sign_in
from tests.upgrade.records import add_listeners, add_materials, add_routine, found_company
from tests.upgrade.releases import Release
from tests.upgrade.replies import api_addresses, read_replies
from tests.upgrade.tables import dump
from tests.upgrade.waits import STATES, add_waits

DATA, BACKUP, EXPORT = "data", "backup.zip", "export.zip"
# The agent that asks for the addresses under /api/agents/me.
READER = "todo"


@dataclass
class Stored:
    release: Release
    scratch: Path
    token: str
    keys: dict
    cookies: dict
    webhook_secret: str
    trigger: dict
    states: dict
    outline: dict
    replies: dict
    tables: dict


def is_all_delivered(office):
    """A sender that is stopped halfway would hold its channel for 45 seconds after the upgrade."""
    [webhook] = office.get("{C}/webhooks")
    logs = [office.get("{C}/notification-deliveries"), office.get(f"/webhooks/{webhook['id']}/deliveries")]
    return all({delivery["status"] for delivery in log} == {"sent"} for log in logs)


def store(release, scratch, endpoint):
    old, keys = Released(release, scratch, DATA), {}
    with old, old.start().client() as board:
        found_company(board)
        office = Office(board, keys)
        cookies = sign_in(old)
        add_waits(office)
        add_materials(office)
        trigger = add_routine(office)
        add_launched_agents(office, release, scratch)
        webhook_secret = add_listeners(office, endpoint)
        office.run_caused_by("baker", lambda: office.task("Sweep the floor", "baker"))
        eventually(lambda: is_all_delivered(office))

    with old.web_only(), old.client() as board:
        office = Office(board, keys)
        states, held = {title: office.state(title) for title in STATES}, outline(office)
        # It adds to the history, so it comes before the readings.
        old.command("export", EXPORT)
        tables = dump(old)
        replies = read_replies(old, api_addresses(old, tables), keys[READER])
        old.command("backup", BACKUP)
    return Stored(release, scratch, old.token, keys, cookies, webhook_secret, trigger, states, held, replies, tables)
