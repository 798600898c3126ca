from django.core.files.uploadedfile import SimpleUploadedFile

from paperclip.routines.models import Routine
from tasks.models import Attachment, Document, Label, WorkProduct
from tests.requests import ask, put_document, reloaded, request_approval

APPROVALS, QUESTIONS = "/admin/approvals/approval/", "/admin/approvals/question/"
ROUTINES, TRIGGERS, DOCUMENTS = "/admin/routines/routine/", "/admin/routines/trigger/", "/admin/tasks/document/"


def test_approvals_and_questions_are_decided_by_action(world, board):
    approvals, question = [request_approval(world), request_approval(world)], ask(world)
    board.open(APPROVALS).act("Approve", *approvals).press("Approve", comment="Go on.")
    assert [reloaded(approval).status for approval in approvals] == ["approved"] * 2
    assert "Go on." in world.comments(approvals[0].tasks.get())[-1]["body"]
    board.open(QUESTIONS, question).press("Decline").press("Decline", comment="Not today.")
    assert reloaded(question).result["reason"] == "Not today."


def test_a_routine_and_its_triggers(world, board):
    board.open(f"{ROUTINES}add/").save(title="Report", assignee_agent_id=world.cmo.id, variables="area = sales")
    routine = Routine.objects.get()
    assert routine.variables == [{"name": "area", "defaultValue": "sales", "required": False}]
    shown = board.open(ROUTINES, routine).follow("Open in dashboard")
    shown.press("Add the webhook")
    assert routine.triggers.get().secret not in board.open(TRIGGERS, routine.triggers.get()).html
    shown.press("Add the schedule", cron_expression="0 9 * * 1")
    schedule = routine.triggers.get(kind="schedule")
    board.open(TRIGGERS, schedule).save(cron_expression="0 7 * * 1")
    assert reloaded(schedule).next_run_at.hour == 7
    board.open(ROUTINES, routine).follow("Edit").save(title="Weekly report")
    pages = [board.open(ROUTINES, routine).press("Run now").press("Run now") for _ in range(2)]
    assert ("Created ACME-1" in pages[0], "so no task was made" in pages[1]) == (True, True)
    assert world.cmo.tasks.get().title == "Weekly report"


def test_a_document_edit_is_a_revision_and_never_hides_a_newer_one(world, board):
    task = world.task()
    put_document(world, task, "First")
    form = board.open(DOCUMENTS, Document.objects.get()).follow("Edit")
    put_document(world, task, "Theirs")
    refused = form.save(body="Mine")
    assert "It is now: Theirs" in refused
    refused.save()
    assert [one.body for one in Document.objects.get().revisions.order_by("number")] == ["First", "Theirs", "Mine"]


def test_a_removed_documents_key_can_be_used_again(world, board):
    task = world.task()
    put_document(world, task, "First")
    board.open(DOCUMENTS).act("Remove", Document.objects.get()).press("Remove")
    board.open(f"/ACME/issues/{task['identifier']}/new-document").save(key="plan", body="Second")
    assert "Second" in board.open(DOCUMENTS, Document.objects.get())


def test_labels_files_and_work_products(world, board):
    task = world.task()
    board.open("/admin/tasks/label/add/").save(name="Bug")
    board.open("/admin/tasks/label/", Label.objects.get()).save(name="Fault")
    board.open(f"/ACME/issues/{task['identifier']}").press("Attach", file=SimpleUploadedFile("a.txt", b"Hi"))
    board.open("/admin/tasks/attachment/").act("Remove", Attachment.objects.get()).press("Remove")
    board.open("/admin/tasks/workproduct/add/").save(task=task["id"], type="branch", provider="git", title="fix")
    assert (Label.objects.get().name, WorkProduct.objects.get().title) == ("Fault", "fix")
    assert Attachment.objects.get().removed_at
