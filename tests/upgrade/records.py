"""Has a release store what a company keeps beside its tasks."""

from datetime import UTC, datetime, timedelta

from tests.world import ok

TEXT = 'Lỗi: "yes" #1\n\n---\n  - null 😀'
BYTES = bytes(range(256))
# No API call makes a skill, other than an import.
PACKAGE = {
    "COMPANY.md": "---\nname: Acme\ndescription: It was here first.\n---\n",
    "agents/keeper/AGENTS.md": "---\nname: keeper\ntitle: Keeper\nskills: [filing]\n---\nKeep notes.\n",
    "skills/filing/SKILL.md": "---\nname: filing\ndescription: How to file.\n---\nFile by date.\n",
    "skills/filing/order.txt": "Oldest first.\n",
}


def found_company(board):
    ok(board.post("/api/companies/import", json={"source": {"type": "inline", "files": PACKAGE}}))


def add_listeners(office, endpoint):
    """Returns the webhook's signing secret."""
    office.post("{C}/notification-channels", name="Ops", url=endpoint.url)
    # The digest is due at once, in a zone where the date is not about to change.
    now = datetime.now(UTC)
    local = now - timedelta(hours=(behind := now.hour - 12))
    office.patch("{C}", timezone=f"Etc/GMT{behind:+}", digestTime=f"{local:%H:%M}", budgetMonthlyCents=100_000)
    return office.post("{C}/webhooks", name="Feed", url=endpoint.web_url, events=["issue.status.done"])["secret"]


def add_materials(office):
    top = office.post("{C}/goals", title="Grow", level="company", status="active")
    goal = office.post("{C}/goals", title="Launch", description=TEXT, parentId=top["id"])
    project = office.post("{C}/projects", name="Site", goalIds=[goal["id"]], targetDate="2040-01-02")
    label = office.post("{C}/labels", name="Bug", color="#ff0000")
    policy = {
        "stages": [{"type": "review", "participants": [{"type": "agent", "agentId": office.hire("editor")["id"]}]}]
    }
    details = {"labelIds": [label["id"]], "billingCode": "007", "executionPolicy": policy, "idempotencyKey": "once"}
    path = f"/issues/{office.task('materials', projectId=project['id'], **details)['id']}"
    first = office.call("PUT", f"{path}/documents/plan", {"title": "Plan", "body": "One"})
    office.call("PUT", f"{path}/documents/plan", {"body": TEXT, "baseRevisionId": first["latestRevisionId"]})
    file = ok(office.client.post(f"/api/companies/{office.id}{path}/attachments", files={"file": ("all.bin", BYTES)}))
    office.post(f"{path}/comments", body=TEXT, attachmentIds=[file["id"]])
    office.post(f"{path}/work-products", type="pull_request", provider="git", title="The fix")


def add_routine(office):
    """Returns the address and secret of its webhook."""
    body = {"assigneeAgentId": office.hire("reporter")["id"], "concurrencyPolicy": "always_enqueue"}
    routine = office.post("{C}/routines", title="Report {{day}}", variables=[{"name": "day"}], **body)
    path = f"/routines/{routine['id']}"
    # It is months away, so it does not fire under a test.
    month = (datetime.now(UTC).month + 5) % 12 + 1
    office.post(f"{path}/triggers", kind="schedule", cronExpression=f"0 9 1 {month} *")
    office.post(f"{path}/run", variables={"day": "Monday"})
    return office.post(f"{path}/triggers", kind="webhook")["secretMaterial"]
