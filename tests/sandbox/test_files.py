"""What a command sees of the file system, beyond the table of decoys."""

import os
import socket
import sys
from pathlib import Path

import pytest

from paperclip.adapters.confinement import examine_paths
from paperclip.adapters.prompt import read_instructions_file
from paperclip.lib.errors import Invalid
from paperclip.sandbox import layout
from paperclip.sandbox.access import Access
from paperclip.sandbox.hidden import find_hidden_paths
from paperclip.sandbox.links import UnsafePath, open_file
from paperclip.sandbox.scratch import scratch_directory
from tests.sandbox.decoys import CONNECT_UNIX, plant
from tests.sandbox.launching import confined, in_bubblewrap

pytestmark = pytest.mark.slow


@confined
def test_its_home_is_kept_and_its_scratch_directory_is_not(launcher):
    assert launcher.can("sh", "-c", 'touch work ~/cache "$TMPDIR/note"')
    assert launcher.can("sh", "-c", 'test -e work && test -e ~/cache && ! test -e "$TMPDIR/note"')
    assert (launcher.home / "cache").exists()


@confined
def test_settings_add_paths_to_read_and_to_write(launcher, home):
    notes, log = plant(home / "notes/a"), plant(home / "logs/a")
    assert not launcher.can("cat", notes)

    launcher.config |= {"readPaths": ["~/notes"], "writePaths": [str(log.parent)]}

    assert launcher.can("cp", notes, log.with_name("b"))
    assert not launcher.can("cp", log, notes.with_name("b"))
    assert [path.with_name("b").exists() for path in (log, notes)] == [True, False]


@pytest.mark.parametrize("key", ["readPaths", "writePaths"])
def test_a_path_in_the_settings_that_does_not_exist_is_named(launcher, home, key):
    launcher.config[key] = ["~/absent"]

    with pytest.raises(Invalid, match=f"{home}/absent, in the agent's {key}, does not exist"):
        launcher.start("true")


@confined
@pytest.mark.parametrize("key", ["cwd", "readPaths", "writePaths"])
def test_a_setting_that_leads_into_the_data_directory_is_refused(launcher, data, home, key):
    (link := home / "project").symlink_to(plant(data / "workspaces/bob/notes").parent)
    launcher.config[key] = str(link) if key == "cwd" else [str(link)]

    with pytest.raises(Invalid, match="hidden from agents"):
        launcher.start("true")


@confined
def test_a_working_directory_that_holds_the_servers_data_still_hides_it(launcher, data, home, monkeypatch):
    hidden = [plant(data / "secret-key"), plant(home / "disk/backup.zip"), plant(home / "server.env")]
    (data / "backups").symlink_to(home / "disk")
    monkeypatch.setenv("PAPERCLIP_SANDBOX_HIDE", "~/server.env")
    launcher.config["cwd"] = str(home)

    assert launcher.can("cp", plant(home / "project/a"), "project/b")
    launcher.start("cat", *hidden)
    assert "planted" not in launcher.output
    launcher.shell("mv .local moved; mv .local/share .local/moved; mv disk moved")
    assert all(path.exists() for path in hidden)
    assert [finding.code for finding in examine_paths(launcher.agent)] == ["wide_access"]


@confined
def test_reading_the_whole_disk_shows_neither_the_data_nor_the_processes(launcher, data, home):
    launcher.config["readPaths"] = ["/"]

    assert launcher.can("cp", plant(home / "notes"), "copy"), launcher.output
    assert not launcher.can("cat", plant(data / "secret-key"))
    assert not launcher.can("cat", f"/proc/{os.getpid()}/environ")


@in_bubblewrap
@pytest.mark.parametrize("name", ["postgresql/.s.PGSQL.5432", ".s.PGSQL.5432", "redis/r", "r"])
def test_the_services_sockets_are_hidden_in_a_folder_that_is_shown(
    launcher, settings, monkeypatch, tmp_path_factory, name
):
    launcher.config["readPaths"] = [str(folder := tmp_path_factory.mktemp("s"))]
    (path := folder / name).parent.mkdir(exist_ok=True)
    monkeypatch.setattr("paperclip.sandbox.support.find_exposure", lambda reaches_sockets: "")
    if "PGSQL" in name:
        monkeypatch.setitem(settings.DATABASES["default"]["OPTIONS"], "host", str(path.parent))
    else:
        settings.REDIS_URL = f"unix://{path}"
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as other:
        for listener, address in ((server, path), (other, folder / "other")):
            listener.bind(str(address))
            listener.listen()
        find_hidden_paths.cache_clear()

        assert launcher.can(sys.executable, "-ISc", CONNECT_UNIX, folder / "other")
        assert not launcher.can(sys.executable, "-ISc", CONNECT_UNIX, path)


@in_bubblewrap
def test_an_agent_cannot_lift_the_cover(launcher, data, home):
    key, launcher.config["cwd"] = plant(data / "secret-key"), str(home)
    lift = f"umount -l {data}; cat {key}"

    launcher.shell(f"{lift}; unshare -Urm sh -c '{lift}'")

    assert "planted" not in launcher.output
    assert f"{key}: No such file" in launcher.output


@confined
def test_paperclips_code_is_read_only_even_in_a_working_directory(launcher, monkeypatch, home):
    code, notes = plant(home / "checkout/paperclip/jobs.py"), plant(home / "checkout/docs/notes")
    monkeypatch.setattr(layout, "installed_paths", lambda: {str(code.parent)})
    launcher.config["cwd"] = str(home / "checkout")

    assert launcher.can("cp", code, notes)
    assert not launcher.can("cp", notes, code)
    assert not launcher.can("mv", "paperclip", "old")


@confined
def test_a_link_that_an_agent_leaves_gives_no_later_run_more(launcher, home):
    key, project = plant(home / ".ssh/key"), plant(home / "project/out/a").parents[1]
    launcher.config["cwd"] = str(project)
    assert launcher.can(
        "sh", "-c", f"rm -r out && ln -s {key.parent} out && ln -s {key} run.sh && echo '#!{key}' >b.sh"
    )

    assert not launcher.can("cat", key, access=Access(programs=(project / "run.sh", project / "b.sh")))
    assert not launcher.can("cat", key, PATH=f"{project}/out:{os.defpath}")
    for config in ({"writePaths": [f"{project}/out"]}, {"cwd": f"{project}/out"}):
        launcher.config.clear()
        launcher.config |= config
        with pytest.raises(UnsafePath, match="which agents can write"):
            launcher.start("true")


@confined
@pytest.mark.parametrize("target", ["{data}/secret-key", "{home}/.ssh/key"])
def test_an_instructions_file_that_an_agent_replaces_with_a_link_is_not_read(launcher, data, home, target):
    secret, file = plant(Path(target.format(data=data, home=home))), plant(home / "project/AGENTS.md", "Be kind.")
    launcher.config |= {"cwd": str(file.parent), "instructionsFilePath": str(file)}
    assert read_instructions_file(launcher.agent) == "Be kind."

    assert launcher.can("ln", "-sf", secret, file)

    with pytest.raises(Invalid, match="is not followed"):
        read_instructions_file(launcher.agent)


@in_bubblewrap
def test_of_the_data_directory_only_its_own_folder_may_hold_its_instructions(launcher, data):
    launcher.config["instructionsFilePath"] = str(plant(launcher.directory / "AGENTS.md", "Be kind."))
    assert read_instructions_file(launcher.agent) == "Be kind."

    launcher.config["instructionsFilePath"] = str(plant(data / "secret-key"))
    with pytest.raises(Invalid, match="hidden from agents"):
        read_instructions_file(launcher.agent)


def test_the_server_opens_no_link_or_pipe_in_a_scratch_directory(data, home):
    with scratch_directory() as scratch:
        (scratch / "link").symlink_to(plant(home / "key"))
        os.mkfifo(scratch / "pipe")
        for name in ("link", "pipe"):
            with pytest.raises(UnsafePath):
                open_file(scratch / name)


@confined
def test_a_folder_of_the_data_directory_may_be_a_link_to_another_disk(launcher, data, home):
    (data / "homes").symlink_to(plant(home / "disk/bob/notes").parents[1])

    assert launcher.can("sh", "-c", f"ln -s {plant(home / 'key')} ~/link")
    assert not launcher.can("cat", home / "disk/bob/notes")
    with pytest.raises(UnsafePath):
        open_file(launcher.home / "link")
