from django.core.files.uploadedfile import SimpleUploadedFile

from tasks.models import Attachment, Document, Label
from tests.pages.support import url_of
from tests.requests import add_materials, put_document
from tests.world import ok


def test_a_stale_document_edit_keeps_both_texts(world, board):
    task = world.task()
    board.submit(f"{url_of(task)}/new-document", {"key": "plan", "body": "First"})
    url = f"{url_of(task)}/documents/plan"
    form = board.form(f"{url}/edit") | {"body": "Mine"}
    put_document(world, task, "Theirs")
    refused = board.post(f"{url}/edit", form)
    again = board.form(refused)
    assert (refused.status_code, again["body"], "It is now: Theirs" in refused.text) == (422, "Mine", True)
    assert "<p>Mine</p>" in board.post(f"{url}/edit", again, follow=True).text
    board.submit(f"{url}?revision=2", do="restore_revision")
    latest = Document.objects.get().latest
    assert (latest.number, latest.body) == (4, "Theirs")
    assert [board.get(f"{url}?revision={number}").status_code for number in ("9", "x")] == [404, 404]


def test_a_key_is_not_taken_twice_and_a_removed_document_comes_back(world, board):
    task = world.task()
    put_document(world, task, "First")
    assert "Choose another" in board.submit(f"{url_of(task)}/new-document", {"key": "plan", "body": "Other"}).text
    url = f"{url_of(task)}/documents/plan"
    assert "was removed" in board.submit(url, do="remove_document").text
    assert url not in board.get(url_of(task)).text
    assert "<p>First</p>" in board.submit(f"{url}/edit").text


def test_a_file_is_attached_opened_and_removed(world, board):
    url = url_of(world.task())
    assert "The file is empty" in board.submit(url, {"file": SimpleUploadedFile("a.txt", b"")}, do="attach").text
    assert "attached a file to" in board.submit(url, {"file": SimpleUploadedFile("a.txt", b"Hi")}, do="attach").text
    address = Attachment.objects.get().get_absolute_url()
    assert b"".join(board.get(address).streaming_content) == b"Hi"
    assert address not in board.submit(url, do="remove_attachment").text
    assert board.get(address).status_code == 404


def test_labels_are_edited_without_undoing_an_agents_and_filter_the_list(world, board):
    task, _ = world.task(), world.task()
    add_materials(world, task, "old")
    form = board.form(url_of(task), do="set_labels")
    add_materials(world, task, "meanwhile")
    board.post(url_of(task), form | {"ticked": [], "new_label": "Mine"})
    assert {label["name"] for label in ok(world.board.get(f"/issues/{task['id']}"))["labels"]} == {"meanwhile", "Mine"}
    found = {label.name: board.get(f"/ACME/issues?label={label.id}").context["total"] for label in Label.objects.all()}
    assert found == {"old": 0, "meanwhile": 1, "Mine": 1}
