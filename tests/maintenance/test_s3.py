"""Attachments in a bucket of moto, a mock of S3 on loopback."""

import os
import subprocess
import sys
from contextlib import closing

import httpx
import pytest

from paperclip.stack.processes import wait_until
from tests.maintenance.support import READ_BACK, READABLE, external_database, output, report, shell
from tests.stack.instance import Instance, free_port

CONTENT = bytes(range(256)) * 999


@pytest.fixture
def s3(monkeypatch):
    """The variables that point at it."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with (
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as server,
        closing(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)) as client,
    ):

        def has_made_bucket():
            try:
                return client.put("/paperclip").is_success
            except httpx.ConnectError:
                return False

        try:
            assert wait_until(has_made_bucket, 120, pause=0.2)
            yield {
                "PAPERCLIP_S3_BUCKET": "paperclip",
                "AWS_ENDPOINT_URL": str(client.base_url),
                "AWS_ACCESS_KEY_ID": "dummy",
                "AWS_SECRET_ACCESS_KEY": "dummy",
                "AWS_EC2_METADATA_DISABLED": "true",
                "AWS_CONFIG_FILE": os.devnull,
                "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
                "no_proxy": "127.0.0.1",
            }
        finally:
            server.terminate()


@pytest.mark.slow
def test_attachments_go_to_the_bucket_and_into_a_backup(s3, tmp_path):
    with Instance(tmp_path, **s3) as paperclip, paperclip.start().client() as board:
        company = f"/api/companies/{board.post('/api/companies', json={'name': 'Acme'}).json()['id']}"
        board.post(f"{company}/secrets", json={"name": "Provider", "value": "correct horse battery"})
        task = board.post(f"{company}/issues", json={"title": "Look at this"}).json()
        reply = board.post(f"{company}/issues/{task['id']}/attachments", files={"file": ("bytes.bin", CONTENT)})

        assert board.get(f"/api/attachments/{reply.raise_for_status().json()['id']}/content").content == CONTENT
        assert not (paperclip.data_dir / "files").exists()
        assert report(paperclip.run("doctor"))["storage"][0] == "ok"
        assert "NoSuchBucket" in report(paperclip.run("doctor", PAPERCLIP_S3_BUCKET="missing"))["storage"][1]
        output(paperclip.run("backup", "backup.zip"))

    httpx.put(f"{s3['AWS_ENDPOINT_URL']}/second", trust_env=False).raise_for_status()
    variables = s3 | {"PAPERCLIP_S3_BUCKET": "second", "DATABASE_URL": external_database()}
    copy = Instance(tmp_path, data_dir=tmp_path / "copy", **variables)
    output(copy.run("restore", "backup.zip"))
    assert shell(copy, READ_BACK) == READABLE
