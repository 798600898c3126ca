"""`save_changes` writes or raises, and the hand-made statements store what `Model.save` does."""

import copy
import uuid

import pytest
from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError, transaction
from django.db.models import F, Value
from django.db.models.functions import Concat

from agents.models import Agent, Wake
from goals.models import Goal
from paperclip.lib.db import writing
from tasks.models import Task
from tests.world import id_of


@pytest.fixture
def agent(world):
    Agent.objects.filter(id=world.backend.id).update(metadata={"tags": ["a"], "flag": 1}, title="Engineer")
    return world.fresh(world.backend)


def stored(row, name):
    return type(row).objects.values_list(name, flat=True).get(id=row.id)


def test_only_changed_columns_are_written(agent, django_assert_num_queries):
    Agent.objects.filter(id=agent.id).update(icon="set by another")
    with django_assert_num_queries(0):
        agent.set(title="Engineer", metadata={"flag": 1, "tags": ["a"]})
        agent.save_changes()

    agent.title, before = "Lead", agent.updated_at
    assert agent.changes() == {"title": ("Engineer", "Lead")}
    with django_assert_num_queries(1):
        agent.save_changes()
        agent.save_changes()

    assert (stored(agent, "title"), stored(agent, "icon")) == ("Lead", "set by another")
    assert stored(agent, "updated_at") > before


@pytest.mark.parametrize("is_read_first", [False, True])
def test_a_column_that_the_query_left_out_is_written(agent, is_read_first):
    narrow = Agent.objects.only("name").get(id=agent.id)
    if is_read_first:
        assert narrow.title == "Engineer"

    narrow.title = "Lead"

    assert (narrow.stored("title"), narrow.changes()) == ("Engineer", {"title": ("Engineer", "Lead")})
    narrow.save_changes()
    assert stored(agent, "title") == "Lead"


def test_reading_a_left_out_column_keeps_other_changes(agent):
    narrow = Agent.objects.only("name").get(id=agent.id)
    narrow.name = "Server"
    assert narrow.title == "Engineer"

    assert narrow.changes() == {"name": ("Backend", "Server")}


def test_json_and_arrays_that_change_in_place_are_written(agent):
    extra = uuid.uuid4()
    for tag in "bc":  # The second time, the row is compared with what it saved itself.
        agent.metadata["tags"].append(tag)
        agent.save_changes()
    agent.ancestor_ids.append(extra)
    agent.adapter_config["command"] = "true"
    agent.save_changes()

    assert stored(agent, "metadata")["tags"] == ["a", "b", "c"]
    assert (stored(agent, "ancestor_ids")[-1], stored(agent, "adapter_config")) == (extra, {"command": "true"})


def test_true_is_not_one_in_json(agent):
    agent.metadata["flag"] = True
    agent.save_changes()

    assert stored(agent, "metadata")["flag"] is True


def test_an_expression_is_applied_once_and_read_back(agent):
    Agent.objects.filter(id=agent.id).update(idle_runs=5)
    agent.set(idle_runs=F("idle_runs") + 1, title=Concat("title", Value("!")), icon="e\u0301")

    agent.save_changes()
    agent.save_changes()

    assert (agent.idle_runs, agent.title) == (6, "Engineer!")
    assert [stored(agent, name) for name in ("idle_runs", "title", "icon")] == [6, "Engineer!", "\u00e9"]


def test_saving_or_refreshing_some_fields_leaves_the_others_to_be_saved(world, agent):
    agent.set(title="Lead", icon="star", reports_to=world.ceo)
    agent.save(update_fields=["reports_to"])
    agent.refresh_from_db(None, ["icon"])

    assert agent.changes() == {"title": ("Engineer", "Lead")}


def test_a_copy_has_changes_of_its_own(agent):
    agent.title = "Lead"
    twin = copy.copy(agent)
    agent.save_changes()

    assert (agent.changes(), twin.changes()) == ({}, {"title": ("Engineer", "Lead")})


def test_a_row_made_in_bulk_can_be_changed(world):
    [goal] = Goal.objects.bulk_create([Goal(company=world.company, title="Old")])
    goal.title = "New"
    goal.save_changes()

    assert stored(goal, "title") == "New"


def test_a_time_of_change_that_the_caller_sets_is_kept(agent):
    agent.set(title="Lead", updated_at=agent.created_at)
    agent.save_changes()

    assert stored(agent, "updated_at") == agent.created_at


def test_what_cannot_be_written_raises(world, agent):
    with pytest.raises(ValueError, match="not stored yet"):
        Goal(company=world.company, title="New").save_changes()
    with pytest.raises(AttributeError, match="titel"):
        agent.set(titel="Lead")

    agent.id = world.frontend.id
    with pytest.raises(ValueError, match="cannot change"):
        agent.save_changes()

    task = Task.objects.get(id=id_of(world.task()))
    task.priority_rank = 0
    with pytest.raises(DatabaseError, match="priority_rank"), transaction.atomic():
        task.save_changes()


def test_a_row_that_is_gone_raises(world):
    secret = world.company.secrets.create(name="Key", key="key")
    world.company.secrets.all().delete()
    secret.name = "Other"

    with pytest.raises(ObjectDoesNotExist):
        secret.save_changes()


def test_an_insert_stores_what_django_would(world):
    values = {"agent": world.backend, "source": "timer", "reason": "100% 'late'", "context": {"é": [1, None]}}
    ours, theirs = Wake(**values), Wake(**values)
    ours.created_at = theirs.created_at

    writing.insert(ours)
    theirs.save()

    first, second = Wake.objects.filter(id__in=[ours.id, theirs.id]).values()
    assert first | {"id": None} == second | {"id": None}
    assert (ours.id + 1, ours._state.adding) == (theirs.id, False)
