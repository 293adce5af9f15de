"""Jobs, shared folders, and attempts that stand, in the real sandbox."""

import io
import socket
import tarfile

import pytest
from msgspec.structs import replace

from burden.capture.runner import GIVE_UP_AFTER, open_runner
from burden.capture.settings import Settings
from burden.capture.trial import NO_AGENT, Blob, Job, Trial

from support.trials import agent


@pytest.fixture
def runner(tmp_path):
    with open_runner(Settings(retries=0), "test", root=tmp_path) as runner:
        yield runner


def job(line, **more):
    return Trial(NO_AGENT, (), job=Job(("bash", "-c", line), **more))


def command(line, **more):
    return Trial(agent("command", command=("sh", "-c", line)), ("Hello",), **more)


def test_a_job_that_exits_non_zero_completes_with_its_plain_result_files(runner):
    trial = job("echo a > one; ln -s /etc/passwd link; exit 3", results=("one", "link", "absent"))
    record = runner.get_or_run(trial).record
    assert (record.ended, record.exit_code, record.files) == ("completed", 3, {"one": Blob(b"a\n")})


def test_a_built_folder_is_shared_read_only_and_first_on_the_path(runner):
    build = job("printf '#!/bin/sh\\necho ours' > /opt/kit/ls; chmod +x /opt/kit/ls", builds="/opt/kit")
    shared = {"/opt/kit": runner.get_or_run(build).record.built}
    trial = command("ls; touch /opt/kit/new || echo $WORD", shared=shared)
    record = runner.get_or_run(replace(trial, env={"PATH": "/opt/kit", "WORD": "refused"})).record
    assert record.stdout == "ours\nrefused\n"


def test_a_shared_tar_cannot_write_through_a_link(runner, tmp_path):
    data, link = io.BytesIO(), tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(fileobj=data, mode="w") as tar:
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo("link/planted"))
    record = runner.get_or_run(command("true", shared={"/opt/kit": runner.store.put(data.getvalue())})).record
    assert "link/planted leads out" in record.reason
    assert not (tmp_path / "planted").exists()


def test_a_failed_build_is_tried_again_by_the_next_run(runner):
    trial = job("exit 1", builds="/opt/kit")
    assert [runner.get_or_run(trial).record.built for _ in range(2)] == [None, None]
    assert len(runner.history(trial)) == 2


@pytest.mark.parametrize("network", [False, True])
def test_only_a_job_that_asks_for_the_network_has_it(runner, network):
    with socket.create_server(("127.0.0.1", 0)) as own:
        trial = job(f": > /dev/tcp/127.0.0.1/{own.getsockname()[1]}", network=network)
        assert (runner.get_or_run(trial).record.exit_code == 0) == network


@pytest.mark.parametrize(
    ("line", "links"), [("ln -s target made; exit 1", {"made": "target"}), ("exit 1", {})]
)
def test_a_crash_stands_once_the_agent_has_acted(runner, line, links):
    record = runner.get_or_run(command(line, stands=True)).record
    assert (record.ended, record.is_final, record.links) == ("crashed", bool(links), links)


def test_giving_up_on_one_lane_leaves_the_others_alone(runner):
    failing = [command("exit 1", scope="one", repeat=repeat) for repeat in range(GIVE_UP_AFTER + 1)]
    others = [command("exit 1", scope="two"), command("true", scope="one")]
    list(runner.run([*failing, *others], "trials"))
    assert [len(runner.history(trial)) for trial in (failing[-1], *others)] == [0, 1, 1]
