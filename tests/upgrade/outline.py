"""As much of a company as an export holds, with names in place of the ids that an import renews."""

import json
import re

FIELDS = {
    "company": "name description issuePrefix timezone digestTime escalateAfterSec budgetMonthlyCents",
    "agents": "name role title instructions reportsTo adapterType runtimeConfig budgetMonthlyCents",
    "goals": "title description level status parentId",
    "projects": "name status goalIds targetDate",
    "labels": "name color",
    "skills": "name description files agentIds",
    "routines": "title assigneeAgentId variables concurrencyPolicy",
    "triggers": "kind cronExpression timezone signingMode",
    "issues": "identifier title description status priority assigneeAgentId assigneeUserId offeredToAgentIds goalId "
    "projectId parentId billingCode labelIds executionPolicy createdAt",
    "comments": "body authorAgentId createdAt",
    "revisions": "revisionNumber title body",
    "attachments": "originalFilename contentType byteSize",
    "work-products": "type provider title",
}
LISTS = ("agents", "goals", "projects", "labels", "skills", "routines", "issues")
ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def pick(kind, row):
    return {field: row[field] for field in FIELDS[kind].split()}


def name_of(row):
    return row.get("name") or row["title"]


def task_outline(office, task):
    def listed(kind, path):
        return [pick(kind, row) for row in office.get(f"{path}/{kind}")]

    path = f"/issues/{task['id']}"
    whole = office.read(task)
    return pick("issues", whole) | {
        "blockers": [blocker["id"] for blocker in whole["blockedBy"]],
        **{kind: listed(kind, path) for kind in ("comments", "attachments", "work-products")},
        "documents": {
            one["key"]: listed("revisions", f"{path}/documents/{one['key']}") for one in office.get(f"{path}/documents")
        },
        "bytes": [office.client.get(one["contentPath"]).content.hex() for one in office.get(f"{path}/attachments")],
    }


def row_outline(office, kind, row):
    if kind == "issues":
        return task_outline(office, row)
    if kind == "skills":
        return pick(kind, office.get(f"{{C}}/skills/{row['id']}"))
    if kind == "routines":
        triggers = office.get(f"/routines/{row['id']}")["triggers"]
        return pick(kind, row) | {"triggers": {one["kind"]: pick("triggers", one) for one in triggers}}
    return pick(kind, row)


def outline(office):
    lists = {kind: office.get(f"{{C}}/{kind}") for kind in LISTS}
    names = {row["id"]: name_of(row) for rows in lists.values() for row in rows}
    whole = {kind: {name_of(row): row_outline(office, kind, row) for row in rows} for kind, rows in lists.items()}
    text = json.dumps(whole | {"company": pick("company", office.get("{C}"))})
    return json.loads(ID.sub(lambda found: names.get(found[0], "an id"), text))
