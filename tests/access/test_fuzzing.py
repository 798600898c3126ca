"""Schemathesis against our own OpenAPI schema, seeded. Each request is undone, so none builds on another."""

import re
from urllib.parse import urlencode

import orjson
import pytest
import requests
import schemathesis
from django.core.cache import cache
from django.test import Client
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from agents.models import Run
from tests.access.things import REACH_OUT, things_of, undone

EXAMPLES = 12
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def exercise(operation, mode, clients, things):
    # Generated ids would all be 404, and never reach a rule.
    path = re.sub(r"([\w-]+)/\{\w+\}", lambda found: f"{found[1]}/{things[found[1]]}", operation.path)

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode), st.sampled_from(clients))
    def run(case, client):
        query = urlencode({key: value for key, value in (case.query or {}).items() if value is not None}, doseq=True)
        try:
            body = orjson.dumps(case.body)
        except TypeError:
            body = b""
        with undone():
            reply = client.generic(case.method, f"{path}?{query}", body, content_type="application/json")
            content = reply.getvalue()
        headers = {name: [value] for name, value in reply.items()}
        sent = requests.Request(case.method, f"http://testserver{path}").prepare()
        response = schemathesis.Response(reply.status_code, headers, content, sent, elapsed=0, verify=False)
        case.validate_response(response, checks=CHECKS)

    run()


@pytest.mark.slow
@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_no_reply_is_a_500_or_breaks_the_schema(world, mode, monkeypatch):
    things, failures = things_of(world), {}
    monkeypatch.setattr(Run, "may_write", property(lambda run: not run.has_ended))  # no worker renews this lease
    clients = [world.board.client, world.run(world.cto).client]
    schema = schemathesis.openapi.from_dict(Client().get("/api/openapi.json").json())
    for operation in (result.ok() for result in schema.get_all_operations()):
        if not REACH_OUT.search(operation.path):
            cache.clear()
            try:
                exercise(operation, mode, clients, things)
            except Unsatisfiable:
                assert mode == schemathesis.GenerationMode.NEGATIVE  # it takes no input to get wrong
            except (Exception, BaseExceptionGroup) as failure:
                failures[operation.label] = str(getattr(failure, "exceptions", [failure])[0])[:400]
    assert not failures, "\n\n".join(f"{label}: {why}" for label, why in failures.items())
