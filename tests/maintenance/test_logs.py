import json
import logging
import sys

import pytest

from paperclip.stack import logs

TOKEN = "0123456789abcdef" * 3


@pytest.mark.parametrize("formatter", [logs.TextFormatter(), logs.JsonFormatter()], ids=["text", "json"])
@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"Internal Server Error: /login/{TOKEN[:30]}", TOKEN[:30]),
        (f"GET /login?next=%2Flogin%2F{TOKEN}", TOKEN),
        (f"token pcp_run_{TOKEN} failed", TOKEN),
        ("/api/routine-triggers/public/hunter2/fire", "hunter2"),
        ("POST https://hooks.example.com/services/T0/hunter2", "hunter2"),
        ("POST https://hooks.example.com?key=hunter2", "hunter2"),
        ("could not load slack://hunter2/b/c", "hunter2"),
        ("Cannot connect to redis://:hun@ter2@127.0.0.1:6379/0", "ter2"),
        ("postgres://me:hunter2@db/paperclip", "hunter2"),
        ("host=db password=hunter2", "hunter2"),
        ("{'Authorization': 'Bearer hunter2'}", "hunter2"),
        ("DETAIL:  Failing row contains (1, hunter2).", "hunter2"),
        ("the key is my own key", "my own key"),
    ],
)
def test_no_credential_reaches_a_message_or_a_traceback(formatter, text, secret, monkeypatch):
    monkeypatch.setenv("PAPERCLIP_ENCRYPTION_KEY", "my own key")
    try:
        raise ValueError(text)
    except ValueError:
        line = formatter.format(logging.makeLogRecord({"msg": "%s", "args": (text,), "exc_info": sys.exc_info()}))

    assert secret not in line
    assert line.count(logs.HIDDEN) >= 2


def test_a_json_record_is_one_line_that_keeps_what_is_useful():
    message = "Lỗi\nrun 01a0b7c2-5d3e-7f00-8a11-22b3c4d5e6f7 at http://127.0.0.1:3100 and redis://cache:6379/0"
    record = logging.makeLogRecord({"name": "tasks", "levelname": "ERROR", "msg": message, "status_code": 500})

    (line,) = logs.JsonFormatter().format(record).splitlines()

    assert json.loads(line).items() >= {"level": "ERROR", "logger": "tasks", "message": message, "status": 500}.items()
