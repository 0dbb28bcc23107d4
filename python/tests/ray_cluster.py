"""Runs inside a network namespace: a Ray head, a worker node, and jobs whose actors are killed.

It leaves each job's output, and what happened in `events.json`, in the folder that it is given.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
from s3_server import BUCKET, Server

# Ray takes 127.0.0.1 to mean the address that has a route out, and here none has.
HEAD, WORKER = "127.0.0.2", "127.0.0.3"
ADDRESS = f"{HEAD}:6379"
FOLDER = Path(sys.argv[1])
PATIENCE_SECONDS = 400


def start_node(address, *flags):
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--disable-usage-stats"]
    memory = [f"--node-ip-address={address}", "--object-store-memory=200000000"]
    subprocess.run([*command, *memory, *flags], check=True, stdout=sys.stderr)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def kill_a_busy_actor(name):
    def busy():
        titles = (
            (it, " ".join(it.info["cmdline"] or [])) for it in psutil.process_iter(["cmdline"])
        )
        found.extend(
            it for it, title in titles if name in title and title.strip().endswith("submit")
        )
        return found

    found = []
    wait_until(busy)
    found[0].kill()
    return found[0].pid


def job(source, output, *flags):
    command = [sys.executable, "-m", "gner_pipe.ray", source, "-o", output, f"--address={ADDRESS}"]
    return subprocess.Popen(
        [*command, "--rows-per-part=100", *flags], cwd=FOLDER, stderr=subprocess.PIPE, text=True
    )


def outcome(process):
    return [process.communicate(timeout=PATIENCE_SECONDS)[1], process.returncode]


def parts(output):
    return len(list((FOLDER / output).glob("part-*")))


def with_a_killed_actor():
    process = job("documents", "killed")
    wait_until(lambda: parts("killed") >= 2 or process.poll() is not None)
    kill_a_busy_actor("PartActor")
    return {"parts_at_the_kill": parts("killed"), "outcome": outcome(process)}


def interrupted_and_resumed():
    process = job("documents", "resumed")
    wait_until(lambda: parts("resumed") >= 2 or process.poll() is not None)
    process.send_signal(signal.SIGINT)
    return {"first": outcome(process), "second": outcome(job("documents", "resumed"))}


def with_a_fatal_part():
    """Each actor dies as soon as it takes the job's one part."""
    (FOLDER / "fatal.py").write_text(
        "import os, sys\n"
        "from gner_pipe.ray import __main__, _job\n"
        "class Dying(_job.PartActor):\n"
        "    def outcome(self, assignment):\n"
        "        os._exit(1)\n"
        "_job.PartActor = Dying\n"
        "sys.exit(__main__.main())\n"
    )
    flags = ["documents/b.parquet", "-o", "fatal", f"--address={ADDRESS}"]
    command = [sys.executable, "fatal.py", *flags]
    return outcome(subprocess.Popen(command, cwd=FOLDER, stderr=subprocess.PIPE, text=True))


def in_s3():
    SERVER.start()
    SERVER.write("in/b.parquet", (FOLDER / "documents/b.parquet").read_bytes())
    said = outcome(job(f"s3://{BUCKET}/in", f"s3://{BUCKET}/out"))
    subprocess.run(
        [
            sys.executable,
            "-m",
            "gner_pipe",
            "sql",
            "SELECT * FROM t",
            "-t",
            f"t=s3://{BUCKET}/out",
            "-o",
            FOLDER / "from-s3.parquet",
        ],
        check=True,
    )
    return said


def in_a_users_own_pipeline():
    import ray

    from gner_pipe.ray import ExtractActor

    ray.init(ADDRESS)
    killed = []
    killer = threading.Thread(target=lambda: killed.append(kill_a_busy_actor("ExtractActor")))
    killer.start()
    documents = ray.data.read_parquet(
        str(FOLDER / "named.parquet"), ray_remote_args={"num_cpus": 0.1}
    )
    found = documents.repartition(target_num_rows_per_block=100).map_batches(
        ExtractActor,
        batch_format="pyarrow",
        batch_size=100,
        num_cpus=1,
        compute=ray.data.ActorPoolStrategy(size=1),
    )
    found.write_parquet(str(FOLDER / "own"))
    killer.join()
    return {
        "killed": killed,
        "node_cpus": sorted(it["Resources"].get("CPU", 0) for it in ray.nodes()),
    }


subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
routes = subprocess.run(["ip", "route", "show"], check=True, capture_output=True, text=True).stdout
assert not routes.strip(), routes
(FOLDER / "store").mkdir()
SERVER = Server(os.environ.get("GNER_PIPE_TEST_WEED"), FOLDER / "store")
os.environ.update(SERVER.environment)
start_node(
    HEAD,
    "--head",
    "--port=6379",
    "--num-cpus=0",
    "--include-dashboard=false",
    f"--temp-dir={sys.argv[2]}",
)
start_node(WORKER, f"--address={ADDRESS}", "--num-cpus=2")
events = {
    "killed": with_a_killed_actor(),
    "resumed": interrupted_and_resumed(),
    "strict": outcome(job("documents/b.parquet", "strict", "--strict")),
    "fatal": with_a_fatal_part(),
    "s3": in_s3() if os.environ.get("GNER_PIPE_TEST_WEED") else None,
    "own": in_a_users_own_pipeline(),
}
(FOLDER / "events.json").write_text(json.dumps(events))
