"""Against a real scheduler and worker processes, all on loopback."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import linklearn
from linklearn import InputError
from linklearn.study import records
from linklearn.study.file import read_study

dask = pytest.importorskip("dask")
psutil = pytest.importorskip("psutil")
pytestmark = [
    pytest.mark.usefixtures("no_drawing"),
    pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="it needs Linux"),
]

TOY = {"task": "toy"}


@pytest.fixture(scope="module")
def _client():
    from linklearn.study.cluster import local_cluster

    # Restarting workers is slow, so a job is given up after the first one that it kills.
    settings = {
        "distributed.worker.preload": ["toy_task"],
        "distributed.scheduler.allowed-failures": 0,
    }
    with pytest.MonkeyPatch.context() as patch, dask.config.set(settings):
        patch.syspath_prepend(Path(__file__).parent)
        with local_cluster(2) as client:
            yield client


@pytest.fixture
def client(_client):
    _client.wait_for_workers(2, timeout=120)
    return _client


def jobs():
    return set(Path("out/scores/jobs").glob("*"))


def same_results(*folders):
    return len({Path(folder, "results.csv").read_bytes() for folder in folders}) == 1


def test_workers_have_cores_of_their_own(client):
    first, second = client.run(os.sched_getaffinity, 0).values()
    assert first | second == os.sched_getaffinity(0)
    assert first.isdisjoint(second) or len(first | second) == 1


def test_in_process_on_workers_and_resumed_are_the_same(client):
    study = {
        "task": "estimation",
        "seeds": 2,
        "snr_db": 10,
        "methods": ["lmmse", "mlp"],
        "channel": {"model": "spatial", "antennas": 4},
        "samples": {"train": 256, "validation": 64, "test": 64},
        "method": {"mlp": {"hidden": [8], "steps": 40}},
        "sweep": {"channel.angular_spread_deg": [2, 10]},
    }
    linklearn.run(study, "here")
    remote = linklearn.run(study, "there", client=client)
    assert not remote.verdict.failed
    linklearn.run(study | {"seeds": 1}, "resumed", client=client)
    assert linklearn.run(study, "resumed").num_reused == 4
    assert same_results("here", "there", "resumed")
    assert {model.num_parameters > 0 for model in remote.models.values()} == {True}


def test_without_a_folder_and_with_a_shared_fit(client):
    study = {"task": "staged", "seeds": 3, "sweep": {"data.shift": [0, 1]}}
    remote, here = linklearn.run(study, client=client), linklearn.run(study)
    pd.testing.assert_frame_equal(remote.table, here.table)
    assert [m() for m in remote.models.values()] == [m() for m in here.models.values()]


def test_a_worker_never_uses_other_data(client):
    study = TOY | {"methods": "fixed", "data": {"path": "a.txt"}}
    values = []
    for number in "12":
        Path("a.txt").write_text(number)
        values.append(linklearn.run(study, client=client).table["value"][0])
    assert values[1] - values[0] == pytest.approx(1)
    earlier = read_study(study)
    Path("a.txt").write_text("3")
    assert "is not the file" in linklearn.run(earlier, client=client).verdict.failed["fixed"]
    Path("a.txt").unlink()
    assert "cannot be read" in linklearn.run(earlier, client=client).verdict.failed["fixed"]


def test_killing_a_worker_loses_nothing(client, wait_for):
    study = TOY | {"seeds": 40, "method": {"net": {"sleep_s": 0.02}}}
    victim = min(client.run(os.getpid).values())
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(linklearn.run, study, "out", client=client)
        wait_for(lambda: len(jobs()) > 45)
        os.kill(victim, signal.SIGKILL)
        assert not running.result().verdict.failed
    linklearn.run(study, "here")
    assert same_results("out", "here")


def test_a_job_that_kills_its_workers_fails_alone(client):
    method = {"bomb": {"use": "net", "fault": "exit"}, "bug": {"use": "net", "fault": "bug"}}
    study = TOY | {"methods": ["bomb", "fixed", "net", "bug", "floor"], "method": method}
    failed = linklearn.run(study, client=client).verdict.failed
    assert list(failed) == ["bomb", "bug"]
    assert "each worker that ran it died" in failed["bomb"]
    assert failed["bug"] == "KeyError: 'oops'"


def test_killing_the_driver_of_an_existing_cluster(cli, client, driver, study_file, wait_for):
    study = study_file(seeds=100, method={"net": {"sleep_s": 0.01}})
    command = ("run", study, "--out", "out", "--scheduler", client.scheduler.address)
    process = driver(*command)
    wait_for(lambda: len(jobs()) > 30)
    process.kill()
    process.wait()
    kept = jobs()
    assert all(map(records.is_whole, kept))
    status, printed, _ = cli(*command)
    assert status == 0
    assert f"Reused {len(kept)} of 200 jobs" in printed
    linklearn.run(study, "here")
    assert same_results("out", "here")


def test_losing_the_connection_keeps_the_finished_jobs(client, wait_for):
    from linklearn.study.cluster import connected

    study = TOY | {"seeds": 300, "method": {"fixed": {"sleep_s": 0.05}}}
    with ThreadPoolExecutor(1) as pool:
        with connected(client.scheduler.address) as own:
            running = pool.submit(linklearn.run, study, "out", client=own)
            kept = wait_for(jobs)
        with pytest.raises(InputError, match="scheduler was lost"):
            running.result(timeout=60)
    assert kept <= jobs()


def test_the_local_cluster_keeps_to_loopback_and_stops_on_ctrl_c(
    driver, study_file, fits, wait_for
):
    # The toy command also ends itself before it reaches for any other address.
    study = study_file(method={"net": {"sleep_s": 3600}})
    process = driver("run", study, "--out", "out", "--workers", 2)
    begun = []
    wait_for(lambda: begun.extend(fits()) or process.poll() or (len(begun) == 2 and jobs()))
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    sockets = [each for member in family for each in member.net_connections()]
    assert sum(each.status == psutil.CONN_LISTEN for each in sockets) >= 3
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert str(process.pid) not in {pid for *_, pid in begun}

    os.killpg(process.pid, signal.SIGINT)
    _, error = process.communicate(timeout=60)
    assert (process.returncode, error) == (
        130,
        "Stopped. Finished jobs are kept: resume with --out out\n",
    )
    assert len(jobs()) == 1


@pytest.mark.parametrize("flags", [("--workers", 0), ("--workers", 10**6), ("--scheduler", "x://")])
def test_a_cluster_that_cannot_be_is_refused(cli, study_file, flags):
    status, _, error = cli("run", study_file(), *flags)
    assert status == 2
    assert error.startswith(f"error: {flags[0]}: ")
    assert not Path("results").exists()


def test_a_scheduler_that_does_not_answer_is_refused(cli, study_file, monkeypatch):
    monkeypatch.setattr("linklearn.study.cluster._CONNECT_S", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        status, _, error = cli("run", study_file(), "--scheduler", address)
    assert status == 2
    assert f"cannot connect to '{address}'" in error
