import json

import pytest
from celery import current_app

from paperclip.adapters.workers import SERVED_KEY
from paperclip.company import jobs
from paperclip.lib.jobs import broker


@pytest.fixture
def worker(monkeypatch):
    """Runs each trial in this process, which sees the test's rows, and lists the messages that a broker would carry.

    tests/end_to_end/test_projects.py uses a real worker.
    """
    messages, send_task = [], current_app.send_task

    def send(name, args, **options):
        if name != jobs.examine_repository.name:
            return send_task(name, args, **options)
        messages.append(json.dumps(args))
        return jobs.examine_repository.run(*json.loads(messages[-1]))

    monkeypatch.setattr(current_app, "send_task", send)
    broker().set(SERVED_KEY.format(""), 1)
    yield messages
    broker().delete(SERVED_KEY.format(""))
