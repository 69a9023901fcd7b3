"""Real places for jobs to run in: Podman with a store of its own, and a Ray cluster of two nodes."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT, wait_until
from kernels import DOUBLE, doubling

IMAGE = "localhost/old"
RAY = ROOT / "build/venv/ray/bin/ray"


def children(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            found += map(int, task.read_text().split())
        except OSError:  # it has just ended
            continue
    return found


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def name_of(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text().strip()
    except OSError:
        return ""


def start(folder, *words, env=None, before=()):
    """pinyon in the background, telling its steps on stderr."""
    return subprocess.Popen(
        [*before, PROGRAM, *map(str, words), "--json", "-v"],
        cwd=folder,
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def await_step(process, words):
    """The first line on stderr that has the words."""
    lines = []
    for line in process.stderr:
        if words in line:
            return line.strip()
        lines.append(line)
    raise AssertionError(f"it ended without saying '{words}': {lines}")


def comparable(report):
    """A report without what tells of one run: its place, its workspace, its compiler and its build times."""
    text = json.dumps({key: report[key] for key in report.keys() - {"ran_on", "timestamp"}})
    plain = json.loads(text.replace(report["workspace"], "WORKSPACE"))
    for kernel in plain["judgement"]:
        kernel.pop("build", None)
        del kernel["checked_calls"]  # some checks go on for a set time
    return plain


def write_suite(pinyon, **candidates):
    """One problem for each candidate's body. Returns the words that judge them."""
    problem = doubling()
    for name, body in candidates.items():
        pinyon.write(f"problems/{name}/problem.yaml", json.dumps(problem.data))
        pinyon.write(f"problems/{name}/reference.cpp", problem.source(DOUBLE))
        pinyon.write(f"candidates/{name}.cpp", problem.source(body))
    return ("compare", "--suite", "problems", "candidates", "--no-perf")


def suite_lines(summary):
    return [json.loads(line) for line in Path(summary["results"]).read_text().splitlines()]


class Podman:
    def __init__(self, folder):
        archive = ROOT / "build/images/old.tar"
        if not shutil.which("podman") or not archive.exists():
            pytest.skip("Podman or the test image is missing; scripts/test installs both")
        # These work in nested virtual machines too, where the default runtime and limits do not.
        (folder / "containers.conf").write_text(
            '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n'
            f'[engine]\nruntime = "runc"\nevents_logger = "none"\n'
            f'tmp_dir = "{folder}/tmp"\nlock_type = "file"\n'
        )
        self.run_root = Path(subprocess.check_output(["mktemp", "-d"], text=True).strip())  # must be short
        (folder / "storage.conf").write_text(
            f'[storage]\ndriver = "overlay"\ngraphroot = "{folder}/store"\nrunroot = "{self.run_root}"\n'
        )
        self.env = {
            "PINYON_CONTAINER_ENGINE": "podman",
            "CONTAINERS_CONF": str(folder / "containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
        }
        for words in (["import", archive, IMAGE], ["run", "--rm", "--network=none", IMAGE, "true"]):
            done = subprocess.run(
                ["podman", *words], env=os.environ | self.env, capture_output=True, text=True
            )
            if done.returncode:
                shutil.rmtree(self.run_root, ignore_errors=True)
                pytest.skip(f"Podman cannot run containers here, as inside another: {done.stderr.strip()}")

    def __call__(self, *words):
        return subprocess.check_output(["podman", *words], env={**os.environ, **self.env}, text=True)

    def containers(self):
        return self("ps", "--all", "--external", "--quiet").split()

    def close(self):
        self("rmi", "--all", "--force")
        shutil.rmtree(self.run_root, ignore_errors=True)


# `ray start` joins no cluster while Ray is held to loopback, so this node starts as those of Ray's own
# one-machine clusters (ray.cluster_utils) do.
SECOND_NODE = """
import signal
from ray._private.node import Node
from ray._private.parameter import RayParams

node = Node(RayParams(gcs_address="127.0.0.1:6379", node_ip_address="127.0.0.1", num_cpus=1, num_gpus=0,
                      resources={"other": 1}, object_store_memory=80_000_000, include_log_monitor=False,
                      min_worker_port=0, max_worker_port=0, node_manager_port=0,
                      dashboard_agent_listen_port=52366))
signal.pause()
"""


class Cluster:
    """Ray in namespaces of its own, with only a loopback. The nodes cannot see the folder `clients`.

    The file in HOME keeps Ray's dashboard from looking for a cloud's metadata service.
    """

    def __init__(self, folder):
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        isolated = ["unshare", *as_root, "-n", "-p", "-f", "--mount-proc", "--kill-child"]
        if not RAY.exists() or subprocess.run([*isolated, "true"]).returncode != 0:
            pytest.skip("Ray is not installed, or namespaces are not allowed here")
        self.clients, self.shared, home = (folder / name for name in ("clients", "shared", "home"))
        for each in (self.clients, self.shared, home):
            each.mkdir()
        (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        self.temporary = subprocess.check_output(["mktemp", "-d", "-p", "/tmp"], text=True).strip()
        self.env = {
            "PATH": f"{RAY.parent}:{os.environ['PATH']}",
            "HOME": str(home),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_TMPDIR": self.temporary,
            "RAY_health_check_period_ms": "1000",
            "RAY_enable_worker_prestart": "0",
        }
        self.log = (folder / "ray.log").open("w")
        script = (
            f"ip link set lo up && mount -t tmpfs none {self.clients} && touch {folder}/ready && sleep inf"
        )
        self.holder = subprocess.Popen([*isolated, "sh", "-c", script], env=self.env)
        wait_until((folder / "ready").exists)
        (first,) = children(self.holder.pid)
        self.network = [
            "nsenter",
            "-t",
            str(first),
            "-n",
            *(["-U", "--preserve-credentials"] if as_root else []),
        ]
        self.client = [*self.network, "env", "RAY_AUTH_TOKEN=" + self.env["RAY_AUTH_TOKEN"]]
        self.nodes = {}
        sizes = ["--num-cpus=1", "--object-store-memory=80000000", '--resources={"head": 1}']
        try:
            self.add_node("head", RAY, "start", "--head", "--block", "--node-ip-address", "127.0.0.1", *sizes)
            self.add_node("other", RAY.parent / "python", "-c", SECOND_NODE)
        except BaseException:
            self.close()
            raise

    def add_node(self, name, *command):
        """Each has a resource of its own name, and processes that can all be ended at once."""
        self.nodes[name] = subprocess.Popen(
            [*self.network, "-p", "-m", "unshare", "-p", "-f", "--mount-proc", "--kill-child", *command],
            env=self.env,
            stdout=self.log,
            stderr=self.log,
        )
        give_up = time.monotonic() + 300
        while name not in self.node_names().values():
            assert self.nodes[name].poll() is None and time.monotonic() < give_up, Path(
                self.log.name
            ).read_text()
            time.sleep(0.5)

    def node_names(self):
        """By Ray's ids."""
        url = "http://127.0.0.1:8265/api/v0/nodes"
        answer = subprocess.run(
            [
                *self.network,
                "curl",
                "-sf",
                "--noproxy",
                "*",
                "--oauth2-bearer",
                self.env["RAY_AUTH_TOKEN"],
                url,
            ],
            capture_output=True,
        )
        nodes = json.loads(answer.stdout)["data"]["result"]["result"] if answer.returncode == 0 else []
        return {
            node["node_id"]: name for node in nodes for name in self.nodes if name in node["resources_total"]
        }

    def kill_node(self, name):
        (inner,) = children(self.nodes[name].pid)
        os.kill(inner, signal.SIGKILL)
        self.nodes[name].wait()

    def close(self):
        self.holder.kill()
        for process in (self.holder, *self.nodes.values()):
            process.wait()
        self.log.close()
        shutil.rmtree(self.temporary, ignore_errors=True)
