"""A compiled query returns what the ORM does."""

import gc
import inspect
from datetime import timedelta
from importlib import import_module
from itertools import product
from unittest.mock import patch

import pytest
from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.db.backends.postgresql.base import Cursor
from django.db.models import F, Value
from django.utils import timezone

from agents.models import Agent, Company, Notice, Run
from agents.models.budget import month_start, this_month
from agents.services.credentials import create_agent_key, hash_token
from paperclip.celery import app
from paperclip.lib.db.compiled import AnyOf, by_id, by_ids, compiled, id_lookup, ids_lookup, without_prepared_statements
from paperclip.lib.db.fields import IdList
from paperclip.lib.db.locking import row_lock
from paperclip.lib.db.models import Record
from paperclip.notifications.models import Channel, Delivery
from paperclip.secrets.services import create_secret
from tasks.models import Task
from tests.world import id_of, ok


def product_queries():
    """Every function of the product that is decorated with `compiled`."""
    import_module(settings.ROOT_URLCONF)
    app.loader.import_default_modules()
    found = [one for one in gc.get_objects() if type(one) is compiled and one.build.__name__ != "<lambda>"]
    own = [one for one in found if not one.build.__module__.startswith("tests")]
    return sorted(own, key=name_of)


def name_of(query):
    return f"{query.build.__module__}.{query.build.__name__}"


def contents(row, above=None):
    """Its loaded columns and annotations, with their types, and the rows that were joined to it."""
    values = {name: (type(value), value) for name, value in vars(row).items() if not name.startswith("_")}
    # The two rows of a one-to-one relation refer to each other.
    related = row._state.fields_cache.items()
    joined = {name: contents(other, row) for name, other in related if other and other is not above}
    return type(row), row._state.adding, row._state.db, values, joined


def assert_same(query, *arguments):
    """Returns the rows. A query with no order of its own is compared in the order of ids."""
    # A list stands where the query has a slot, and the ORM takes one there only as an expression.
    queryset = query.build(*(Value(one, IdList()) if isinstance(one, list) else one for one in arguments))
    # With Django's default cursor, which can also group by an expression that has a parameter.
    with patch.object(connection.connection, "cursor_factory", Cursor):
        expected = list(queryset)
    found = query(*arguments)
    if not queryset.ordered:
        expected, found = (sorted(rows, key=lambda row: row.pk) for rows in (expected, found))
    assert list(map(contents, found)) == list(map(contents, expected))
    return found


@pytest.fixture
def arguments(world, other_world):
    """A company in which every query finds something. Returns a value for each parameter, by its name."""
    other_world.finish(other_world.backend, other_world.task(other_world.backend))
    goal, backend = world.goal(), world.backend
    world.blocked(world.hire("Intern", backend))
    task = world.task(backend, goalId=goal["id"], executionPolicy={"stages": [{"type": "review"}]})
    world.task(offeredToAgentIds=["backend", "frontend"], priority="high")
    run = world.run(backend)
    ok(run.checkout(task))
    ok(run.say(task, "Half way."))
    ok(world.board.say(world.task(world.frontend, blockedByIssueIds=[task["id"]]), "What do you think, @backend?"))
    world.task(world.designer)
    workspace = {"cwd": "/srv/site", "env": {"MODE": "test"}}
    project = ok(world.board.post("{C}/projects", name="Site", workspace=workspace))
    world.finish(world.cmo, world.task(world.cmo, projectId=project["id"]))
    spent = {"budget_monthly_micros": 1, "spent_micros": 2, "spent_month": this_month()}
    Agent.objects.filter(id=backend.id).update(**spent)
    secret = create_secret(actor=world.actor, company_id=world.company.id, name="Key", value="a long secret")
    channel = Channel.objects.create(company=world.company, name="Chat", url="json://localhost")
    notice = Notice.objects.create(company=world.company, kind="test", title="Test", path="/")
    Delivery.objects.create(company=world.company, channel=channel, notice=notice)
    routine = ok(world.board.post("{C}/routines", title="Report", assigneeAgentId=id_of(backend)))
    ok(world.board.post(f"/routines/{routine['id']}/triggers", kind="schedule", cronExpression="0 9 * * *"))
    key = create_agent_key(actor=world.actor, agent_id=backend.id)[1]
    later = timezone.now() + timedelta(days=2)
    return {
        "agent_id": [backend.id],
        "company_id": [world.company.id],
        "run_id": [run.run.id],
        "task_id": [Task.objects.get(id=task["id"]).id],
        "user_id": [world.user.id],
        "secret_ids": [[secret.id]],
        "token_hash": [hash_token(token) for token in (run.token, key, world.board.token)],
        "month": [this_month()],
        "first_day": [month_start()],
        "since": [month_start()],
        "now": [later],
        "queued_before": [later],
    }


def test_every_compiled_query_returns_what_the_orm_does(arguments):
    queries, empty = product_queries(), []
    assert "tasks.queries.inbox.inbox_items" in map(name_of, queries)
    for query in queries:
        choices = [arguments[name] for name in inspect.signature(query.build).parameters]
        if not [row for chosen in product(*choices) for row in assert_same(query, *chosen)]:
            empty.append(name_of(query))

    assert empty == [], "These found no row, so nothing was compared. Add one to the fixture."


def test_lookups_and_locks_by_id_return_what_the_orm_does(arguments):
    stored = [model for model in apps.get_models() if issubclass(model, Record) and model.objects.exists()]
    assert {Agent, Channel, Company, Run, Task} <= set(stored)
    for model in stored:
        ids = list(model.objects.values_list("id", flat=True))
        assert len(assert_same(ids_lookup(model), ids)) == len(ids)
        assert assert_same(id_lookup(model), ids[0])
        assert assert_same(row_lock(model), ids[0])


def test_rows_by_id_come_in_the_order_asked_for(world, django_assert_num_queries):
    asked = [world.cto.id, world.company.id, world.ceo.id]

    assert by_ids(Agent, asked) == [world.cto, world.ceo]
    with django_assert_num_queries(0):
        assert (by_ids(Agent, []), by_id(Agent, None)) == ([], None)


def test_a_query_is_built_once_and_takes_new_arguments_each_time(world):
    builds = []

    @compiled
    def named(name, company_id):
        builds.append(name)
        return Agent.objects.filter(company_id=company_id, name=name).select_related("reports_to")

    assert named.first("CTO", world.company.id).reports_to == world.ceo
    assert named.first("CEO", world.company.id).reports_to is None
    assert named.first("Nobody", world.company.id) is None
    assert len(builds) == 1


@pytest.mark.parametrize("text", ["100%", "%s", "%%", "it's", "back\\slash", "'; DROP TABLE agents_agent; --", "Đ"])
def test_text_stays_text_as_a_constant_and_as_an_argument(world, text):
    Agent.objects.filter(id=world.cto.id).update(title=text, icon=text)

    query = compiled(lambda icon: Agent.objects.filter(title=text, title__contains=text, icon=icon))

    assert assert_same(query, text) == [world.cto]


def test_a_list_of_any_length_is_one_parameter(world):
    query = compiled(lambda ids: Agent.objects.filter(AnyOf(F("id"), ids)))

    assert [len(query([world.cto.id] * count)) for count in (0, 1, 70_000)] == [0, 1, 1]


def test_prepared_statements_are_off_only_inside_the_block(db):
    connection.ensure_connection()
    usual = connection.connection.prepare_threshold

    with pytest.raises(ZeroDivisionError), transaction.atomic(), without_prepared_statements():
        1 / (connection.connection.prepare_threshold is not None)

    assert connection.connection.prepare_threshold == usual is not None
