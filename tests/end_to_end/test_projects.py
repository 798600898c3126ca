from tests.adapters.repository import make_repository


def test_a_worker_tries_a_projects_repository(company, tmp_path):
    project = company.post("{C}/projects", name="Site", workspace={"cwd": str(tmp_path / "site")})
    missing = company.post(f"/projects/{project['id']}/test")
    assert missing["status"] == "fail"
    assert str(tmp_path / "site") in missing["checks"][0]["message"]

    make_repository(tmp_path / "site")
    assert company.post(f"/projects/{project['id']}/test")["status"] == "pass"
