"""A real Dask scheduler and two worker processes, all on the loopback interface."""

import csv
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import nlpstruct

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")
PATIENCE = 180
LAUNCH = "import sys; sys.modules['torch'] = None; from distributed.cli.{} import main; main()"


def until(find):
    end = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < end
        time.sleep(0.01)
    return found


@pytest.fixture
def cluster(tmp_path_factory):
    """The scheduler's address, a client, and each worker's process by its name."""
    folder, processes = tmp_path_factory.mktemp("cluster"), {}

    def launch(name, program, *arguments):
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-c", LAUNCH.format(program), *options, *arguments]
        with (folder / f"{name}.log").open("w") as log:
            command += ["--scheduler-file", "scheduler.json"]
            processes[name] = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    try:
        launch("scheduler", "dask_scheduler", "--port", "0")
        for name in ("one", "two"):
            launch(
                name, "dask_worker", "--name", name, "--nthreads", "1", "--no-nanny", "--memory-limit", "0"
            )
        with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=PATIENCE) as client:
            client.wait_for_workers(2, PATIENCE)
            ports = [c for p in processes.values() for c in psutil.Process(p.pid).net_connections()]
            assert {port.laddr.ip for port in ports} == {"127.0.0.1"}
            yield client.scheduler.address, client, processes
    finally:
        for process in processes.values():
            process.kill()
            process.wait()


def test_the_output_is_that_of_a_local_run_though_a_worker_is_killed(
    cli, cluster, start, prose, toy, tmp_path
):
    address, client, processes = cluster
    nlpstruct.write(toy(40), corpus := tmp_path / "toy.conllu")
    grid = "chunking", "--train", corpus, "--test", corpus, "--methods", "lo,ibt", "--seeds", 2, "--epochs", 2
    tables = []
    for name, where in {"here": ("--jobs", 1), "there": ("--scheduler", address)}.items():
        assert cli("compare", *grid, "--sizes", "all", "-o", tmp_path / name, *where).status == 0
        with (tmp_path / name / "results.csv").open() as file:
            tables.append([row | {"seconds": ""} for row in csv.DictReader(file)])
    assert tables[0] == tables[1] != []

    (tmp_path / "a.txt").write_text(prose(12_000) + "and so on " * 200)
    (tmp_path / "rules.toml").write_text('[srl]\nforbid = ["ARGM-TMP"]\n')
    arguments = "tag", "a.txt", "--constraints", "rules.toml"  # The workers' own folder has neither file.
    process = start(*arguments, "--scheduler", address, cwd=tmp_path)
    first = process.stdout.read(1)
    # Its output is not being read, so the run cannot end, and results lie on both workers.
    names = {worker: known["name"] for worker, known in client.scheduler_info()["workers"].items()}
    holder = until(lambda: next((worker for worker, keys in client.has_what().items() if keys), None))
    plugins = client.run(lambda dask_worker: [name for name in dask_worker.plugins if "nlpstruct" in name])
    assert [len(found) for found in plugins.values()] == [1, 1]
    processes[names[holder]].kill()
    with ThreadPoolExecutor() as pool:
        out = first + pool.submit(process.stdout.read).result(PATIENCE)
    assert process.wait(PATIENCE) == 0
    expected = start(*arguments, cwd=tmp_path).communicate(timeout=PATIENCE)
    assert (out, process.stderr.read()) == expected
    assert b"ARGM-TMP" not in out
    assert list(client.run(lambda dask_worker: "nlpstruct" in str(list(dask_worker.plugins))).values()) == [
        False
    ]

    process = start(*arguments, "--scheduler", address, cwd=tmp_path)
    process.stdout.read(1)
    processes["scheduler"].kill()
    err = process.communicate(timeout=PATIENCE)[1].decode()
    assert process.returncode == 1
    assert err == f"error: {address}: the connection to the scheduler was lost\n"


def test_an_address_without_a_scheduler_is_named(cli, monkeypatch):
    monkeypatch.setattr("nlpstruct.integrations.dask._CONNECT_SECONDS", 0.5)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        status, out, err = cli("tag", "--scheduler", address, stdin=b"Hello.")
    assert (status, out) == (1, "")
    assert f"{address}: no Dask scheduler answers" in err
