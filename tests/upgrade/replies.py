"""The reply to every GET of a release's API, and what later replies have lost of them."""

import re

from tests.world import ok

LEFT_OUT = {
    "/api/health": "It describes the running processes.",
    "/api/metrics": "It describes the running processes.",
    "/api/skills/paperclip": "It is the version's own text.",
    "/api/agents/me/secrets": "It needs the token of a launched run.",
}
# These are not compared, wherever they are in a reply.
CHANGED_FIELDS = {
    "runActivity": "Its days move on at midnight.",
}
# The table behind an id, by the segment before it in an address.
TABLES = {
    "agents": "agents_agent",
    "approvals": "approvals_approval",
    "attachments": "tasks_attachment",
    "comments": "tasks_comment",
    "companies": "agents_company",
    "documents": "tasks_document",
    "goals": "goals_goal",
    "heartbeat-runs": "agents_run",
    "issues": "tasks_task",
    "notification-channels": "notifications_channel",
    "projects": "goals_project",
    "routines": "routines_routine",
    "secrets": "secrets_secret",
    "skills": "skills_skill",
    "webhooks": "notifications_channel",
}
# Channels and webhooks share a table.
BELONGS = {"notification-channels": lambda row: not row["secret"], "webhooks": lambda row: row["secret"]}
OWNERS = {"companies": "company_id", "issues": "task_id"}
PARAMETER = re.compile(r"([\w-]+)/\{\w+\}")


def addresses_of(route, tables):
    """One for each row that the route can name."""
    if not (segments := PARAMETER.findall(route)):
        return [route]
    *owners, last = segments
    template = PARAMETER.sub(r"\1/{}", route)
    return [
        template.format(*(row[OWNERS[owner]] for owner in owners), row["key" if last == "documents" else "id"])
        for row in filter(BELONGS.get(last), tables[TABLES[last]].values())
    ]


def api_addresses(instance, tables):
    with instance.client() as board:
        routes = ok(board.get("/api/openapi.json"))["paths"]
    readable = [route for route, methods in routes.items() if "get" in methods and route not in LEFT_OUT]
    return [address for route in readable for address in addresses_of(route, tables)]


def read_replies(instance, addresses, agent_key):
    def read(address):
        as_agent = {"Authorization": f"Bearer {agent_key}"} if address.startswith("/api/agents/me") else {}
        reply = board.get(address, headers=as_agent)
        is_json = reply.headers["Content-Type"].startswith("application/json")
        return {"status": reply.status_code, "body": reply.json() if is_json else reply.content}

    with instance.client() as board:
        return {address: read(address) for address in addresses}


def lost_values(before, after, where=""):
    """A line for each value that is gone or different. An object may have gained fields."""
    if isinstance(before, dict) and isinstance(after, dict):
        for name in sorted(before.keys() - CHANGED_FIELDS.keys()):
            if name in after:
                yield from lost_values(before[name], after[name], f"{where} {name}")
            else:
                yield f"{where} {name} is gone"
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from lost_values(*pair, f"{where} {index}")
    elif before != after:
        yield f"{where} was {before!r}, and is {after!r}"
