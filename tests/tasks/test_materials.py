import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from tasks.models import Attachment
from tasks.services.attachments import SIZE_LIMIT
from tests.world import ok, refused


def put(caller, task, key="plan", **body):
    return caller.call("put", f"/issues/{task['id']}/documents/{key}", {"format": "markdown", **body})


def upload(caller, task, name, content):
    path = f"/api/companies/{task['companyId']}/issues/{task['id']}/attachments"
    return caller.client.post(path, {"file": SimpleUploadedFile(name, content, "image/png")})


def test_a_document_keeps_its_revisions_and_refuses_a_stale_base(world):
    task, run = world.task(world.backend), world.run(world.backend)
    first = ok(put(run, task, body="One", title="The plan"), 201)
    second = ok(put(world.board, task, body="Two", baseRevisionId=first["latestRevisionId"]), 200)
    assert (second["title"], second["latestRevisionNumber"]) == ("The plan", 2)
    for base in (None, first["latestRevisionId"]):
        stale = put(run, task, body="Lost", baseRevisionId=base)
        assert (stale.status_code, stale.json()["details"]) == (409, {"currentRevisionId": second["latestRevisionId"]})
    path = f"/issues/{task['id']}/documents/plan"
    assert ok(run.post(f"{path}/revisions/{first['latestRevisionId']}/restore"))["body"] == "One"
    assert [revision["body"] for revision in ok(run.get(f"{path}/revisions"))] == ["One", "Two", "One"]
    detail = world.read(task)
    assert (detail["planDocument"]["body"], [d["key"] for d in detail["documentSummaries"]]) == ("One", ["plan"])

    assert refused(run.delete(path)) == (403, "board_only")
    ok(world.board.delete(path))
    assert (run.get(path).status_code, ok(run.get(f"/issues/{task['id']}/documents"))) == (404, [])
    assert ok(put(run, task, body="Again"), 201)["latestRevisionNumber"] == 4


def test_who_writes_documents(world):
    task = world.task(world.backend)
    assert refused(put(world.board, task, "Bad Key", body="x")) == (400, "bad_key")
    designer = world.run(world.designer)
    assert refused(put(designer, task, body="x")) == (403, "not_visible")
    ok(world.board.say(task, "@designer"))
    assert refused(put(designer, task, body="x")) == (403, "not_yours")
    world.finish(world.backend, task)
    assert refused(put(world.run(world.backend), task, body="x")) == (422, "task_closed")


@pytest.mark.parametrize(
    ("name", "content_type", "disposition"),
    [
        ("ảnh.png", "image/png", "inline"),
        ("notes.txt", "text/plain; charset=utf-8", "inline"),
        ("notes.txt.gz", "application/octet-stream", "attachment"),
        ("page.html", "application/octet-stream", "attachment"),
        ("logo.svg", "application/octet-stream", "attachment"),
    ],
)
def test_an_attachment_comes_back_whole_and_never_as_active_content(world, name, content_type, disposition):
    task, run = world.task(world.backend), world.run(world.backend)
    attachment = ok(upload(run, task, name, b"<script>alert(1)</script>"), 201)
    assert (attachment["originalFilename"], attachment["originatingRunId"]) == (name, str(run.run.id))
    reply = world.board.client.get(attachment["contentPath"])
    assert reply.getvalue() == b"<script>alert(1)</script>"
    assert (reply["Content-Type"], reply["Content-Disposition"].split(";")[0]) == (content_type, disposition)
    assert (reply["X-Content-Type-Options"], "sandbox" in reply["Content-Security-Policy"]) == ("nosniff", True)
    assert world.run(world.designer).client.get(attachment["contentPath"]).status_code == 403
    assert ok(run.get(f"/issues/{task['id']}/heartbeat-context"))["attachments"] == [attachment]


def test_an_attachment_that_storage_has_lost_is_named(world):
    made = ok(upload(world.board, world.task(), "plan.png", b"picture"))
    default_storage.delete(Attachment.objects.get().file.name)
    assert refused(world.board.get(f"/attachments/{made['id']}/content")) == (409, "file_missing")


def test_a_refused_upload_leaves_no_file(world):
    task, run = world.task(world.backend), world.run(world.backend)
    assert refused(upload(run, task, "empty", b"")) == (422, "empty_file")
    for size in (SIZE_LIMIT + 1, SIZE_LIMIT + 2**20):
        assert refused(upload(run, task, "big", bytes(size))) == (413, "file_too_large")
    assert run.post(f"{{C}}/issues/{task['id']}/attachments", file="text").status_code == 400
    assert not default_storage.exists(task["companyId"])


def test_attachments_join_a_comment_and_are_removed_by_their_owner(world):
    task, run = world.task(world.backend), world.run(world.backend)
    own, boards = (ok(upload(caller, task, "a.txt", b"a")) for caller in (run, world.board))
    comments = f"/issues/{task['id']}/comments"
    assert refused(run.post(comments, body="See", attachmentIds=[boards["id"]])) == (422, "unknown_reference")
    comment = ok(run.post(comments, body="See", attachmentIds=[own["id"]]))
    assert refused(run.delete(f"/attachments/{boards['id']}")) == (403, "not_yours")
    ok(world.board.delete(f"/attachments/{boards['id']}"))
    assert [a["issueCommentId"] for a in ok(run.get(f"/issues/{task['id']}/attachments"))] == [comment["id"]]
    assert run.client.get(boards["contentPath"]).status_code == 404


def test_work_products(world):
    task, run = world.task(world.backend), world.run(world.backend)
    path, body = f"/issues/{task['id']}/work-products", {"type": "pull_request", "provider": "git", "title": "Fix"}
    assert run.post(path, **body, url="javascript:alert(1)").status_code == 400
    product = ok(run.post(path, **body, url="https://git.example/pull/1"), 201)
    assert ok(run.get(path)) == world.read(task)["workProducts"] == [product]


def test_labels(world, other_world):
    bug = ok(world.board.post("{C}/labels", name="Bug", color="#ff0000"), 201)
    assert refused(world.board.post("{C}/labels", name="bug")) == (409, "label_exists")
    foreign = ok(other_world.board.post("{C}/labels", name="Bug"))
    assert refused(world.board.create(labelIds=[foreign["id"]])) == (422, "unknown_reference")
    task, _ = world.task(labelIds=[bug["id"]]), world.task()
    [listed] = ok(world.board.get(f"{{C}}/issues?labelId={bug['id']}"))
    assert task["labels"] == listed["labels"] == [{"id": bug["id"], "name": "Bug", "color": "#ff0000"}]
    assert ok(world.board.edit(task, labelIds=[]))["changes"] == {"labelIds": {"from": [bug["id"]], "to": []}}


def test_a_file_keeps_the_quotation_marks_in_its_name(world):
    attachment = ok(upload(world.board, world.task(), "%22v2%22 at 100%25.pdf", b"%PDF"))
    assert attachment["originalFilename"] == '"v2" at 100%25.pdf'
    download = world.board.get(f"/attachments/{attachment['id']}/content")
    assert (download.getvalue(), r'"\"v2\" at 100%25.pdf"' in download["Content-Disposition"]) == (b"%PDF", True)
