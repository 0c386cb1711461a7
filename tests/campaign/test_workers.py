import contextlib
import inspect
import json
import os
import select
import signal
import subprocess
import sys

import pytest
from distributed import Client
from support.metrics import Effort
from support.studies import WORN, edited, with_own_law

import armwright as aw


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback, each with its own folder and kernel cache."""
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    common = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", folder / "address"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    for number, command in enumerate((["scheduler", "--port", "0"], worker, worker)):
        processes.append(
            subprocess.Popen(
                [sys.executable, "-m", "dask", *command, *common],
                cwd=folder,
                env=os.environ | {"ARMWRIGHT_CACHE": str(folder / str(number))},
                stderr=subprocess.DEVNULL,
            )
        )
    try:
        with Client(scheduler_file=folder / "address", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client.scheduler.address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
@pytest.mark.real_time
def test_results_depend_on_neither_threads_nor_workers_nor_their_death(write, cluster):
    (address, workers), killed = cluster, []
    path = write("study.yaml", edited(WORN, "200", "20000", "encoder: 0.1", "noise: 0.02"))

    def kill_one(stage, done, total):
        if stage == "samples" and 0 < done < total and not killed:
            workers[0].kill()
            killed.append(done)

    results = [aw.verify(path, jobs=1), aw.verify(path, jobs=2), aw.verify(path, cluster=address)]
    # A user's law, from a folder that is gone whenever the workers run.
    own = with_own_law(
        write,
        "metrics: {effort: effort.py:Effort}\n"
        "requirements: {tracking_error: 9 mrad, effort: 30 N m s}\n"
        "vary: {plant.payload: {from: 0, to: 1}}",
    )
    own.with_name("effort.py").write_text(inspect.getsource(Effort))

    def hide(stage, done, total):
        hidden = own.parent.with_name("hidden")
        if not done:
            own.parent.rename(hidden)
        if done == total:
            hidden.rename(own.parent)

    here = aw.verify(own).to_dict()
    there = aw.verify(own, cluster=address, progress=hide)
    results.append(aw.verify(path, cluster=address, progress=kill_one))
    assert killed and results[0].campaign.failed
    assert len({json.dumps(result.to_dict()) for result in results}) == 1
    assert there.to_dict() == here
    assert_interrupted(path, "--cluster", address)


def assert_interrupted(path, *options):
    """On a terminal, once the progress bar shows that runs are being made."""
    report, (ours, theirs) = path.with_name("report.html"), os.openpty()
    report.write_text("earlier")
    before = set(path.parent.iterdir())
    command = [sys.executable, "-m", "armwright", "verify", path, "--set", "samples=3000000"]
    with subprocess.Popen(
        [*command, "--report", report, *options], stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        shown = b""
        while shown.count(b"3000000") < 15:
            assert select.select([ours], [], [], 120)[0], shown
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while select.select([ours], [], [], 10)[0] and (more := os.read(ours, 4096)):
                shown += more
        assert process.wait(timeout=10) == 130
    os.close(ours)
    assert b"Traceback" not in shown
    assert (report.read_text(), set(path.parent.iterdir())) == ("earlier", before)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.real_time
def test_ctrl_c_stops_a_campaign_and_leaves_no_file(write):
    assert_interrupted(write("study.yaml", WORN))


def test_an_address_that_is_none(write):
    with pytest.raises(aw.InputError, match="dask scheduler"):
        aw.verify(write("study.yaml", WORN), cluster="nothing://127.0.0.1:1")
