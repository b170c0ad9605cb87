"""Python's handle on the `cluster` script and on the chart installed in it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "deploy/helm/egress-probe"
SCRIPT = Path(__file__).with_name("cluster")

REGION = "eu-central-1"
# A zone can only page if it has two nodes.
ZONES = {"node1": f"{REGION}a", "node2": f"{REGION}b", "node3": f"{REGION}b"}
NODES = list(ZONES)
VPC_RESOLVER = "198.18.0.2"
CLUSTER_DNS = "198.19.128.10"
IMAGE = "localhost/egress-probe:test"
BUSYBOX = "localhost/busybox:test"

T = TypeVar("T")


def binary() -> Path:
    return Path(os.environ.get("EGRESS_PROBE_BIN", ROOT / "target/debug/egress-probe"))


class CommandError(AssertionError):
    pass


def eventually(check: Callable[[], T], seconds: float = 120, every: float = 1) -> T:
    """Repeats `check` until it neither fails an assertion nor returns False, and returns its result."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result is not False, f"still false after {seconds} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(every)


class Cluster:
    """Nothing in it is reachable from this machine, so every command runs on one of its hosts."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.kubeconfig = directory / "pki/admin.conf"

    def script(
        self, *args: object, stdin: str = "", check: bool = True, timeout: float = 600
    ) -> subprocess.CompletedProcess[str]:
        zones = " ".join(zone[-1] for zone in ZONES.values())
        env = {"PATH": os.environ["PATH"], "CLUSTER_DIR": str(self.directory), "CLUSTER_ZONES": zones}
        command = [str(arg) for arg in (SCRIPT, *args)]
        done = subprocess.run(command, env=env, input=stdin, capture_output=True, text=True, timeout=timeout)
        if check and done.returncode:
            raise CommandError(f"{' '.join(command[1:])}: exit {done.returncode}\n{done.stdout}{done.stderr}")
        return done

    def run(self, host: str, *command: object, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs with a cleared environment, but for PATH and the administrator's KUBECONFIG."""
        return self.script("exec", host, *command, **options)

    def daemon(self, host: str, name: str, *command: object) -> None:
        """Starts a program that ends with the cluster, logging to log/NAME.log."""
        log = self.directory / f"log/{name}.log"
        self.run(host, "sh", "-c", 'setsid --fork "$@" </dev/null >"$0" 2>&1', log, *command)

    def kubectl(self, *args: object, stdin: str = "") -> str:
        return self.run("control", "kubectl", *args, stdin=stdin).stdout

    def get(self, *args: object) -> Any:
        return json.loads(self.kubectl("get", "--output=json", *args))

    def apply(self, *objects: dict[str, Any]) -> None:
        self.kubectl("apply", "--filename=-", stdin=yaml.safe_dump_all(objects))

    def fetch(self, url: str) -> str:
        """A GET from the control host, which reaches every pod and node."""
        return self.run("control", "curl", "--silent", "--show-error", "--fail", "--max-time", 10, url).stdout

    def create_namespace(self, name: str, pod_security: str = "restricted") -> None:
        labels = {f"pod-security.kubernetes.io/{mode}": pod_security for mode in ("enforce", "warn")}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        eventually(lambda: self.get("--namespace", name, "serviceaccount/default"))

    @contextlib.contextmanager
    def dropping(self, match: str, host: str = "vpc", hook: str = "prerouting") -> Iterator[None]:
        """Silently drops the packets that an nftables expression matches."""
        table = f"inet fault{time.monotonic_ns()}"
        rules = f"table {table} {{ chain c {{ type filter hook {hook} priority -300; {match} drop; }}; }}\n"
        self.run(host, "nft", "--file", "-", stdin=rules)
        try:
            yield
        finally:
            self.run(host, "nft", f"delete table {table}")

    def load_image(self) -> None:
        """Loads the archive in EGRESS_PROBE_IMAGE, or else packs the debug binary with its libraries."""
        if archive := os.environ.get("EGRESS_PROBE_IMAGE"):
            self.script("load-image", archive)
            return
        root = self.directory / "images/egress-probe"
        libraries = subprocess.run(["ldd", binary()], capture_output=True, text=True, check=True).stdout
        for library in re.findall(r"(/\S+) \(0x", libraries):
            copy = root / library.lstrip("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, copy)
        shutil.copy(binary(), root / "egress-probe")
        self.script("load-image", root, IMAGE, "/egress-probe")


class Release:
    """A Helm release of the chart, named after its namespace."""

    def __init__(self, cluster: Cluster, namespace: str, values: dict[str, Any]) -> None:
        self.cluster = cluster
        self.namespace = namespace
        self.values = values

    def helm(self, verb: str, *args: object, **options: Any) -> subprocess.CompletedProcess[str]:
        command = ("helm", verb, f"--namespace={self.namespace}", self.namespace, *args)
        return self.cluster.run("control", *command, **options)

    def install(self, **extra: Any) -> subprocess.CompletedProcess[str]:
        """Installs or upgrades, with `extra` merged over the base values for this revision only."""
        base = self.cluster.directory / f"{self.namespace}-values.yaml"
        base.write_text(yaml.safe_dump(self.values))
        flags = ("--install", "--wait", "--timeout=4m", f"--values={base}", "--values=-")
        done = self.helm("upgrade", CHART, *flags, stdin=yaml.safe_dump(extra))
        # A kubelet refreshes ConfigMap volumes about once a minute, or as soon as the pod changes.
        annotation = f"test/refreshed={time.monotonic_ns()}"
        self.cluster.kubectl("annotate", "--overwrite", "pods", *self._selector(), annotation)
        return done

    def _selector(self, more: str = "") -> tuple[str, str]:
        return f"--namespace={self.namespace}", f"--selector=app.kubernetes.io/name=egress-probe{more}"

    def pods(self, network: str = "pod") -> dict[str, Any]:
        """The agents' pods by node."""
        found = self.cluster.get("pods", *self._selector(f",app.kubernetes.io/component={network}-agent"))
        return {pod["spec"]["nodeName"]: pod for pod in found["items"]}

    def address_set(self, *nodes: str) -> str:
        """The addresses of the agents on some nodes, as an nftables set."""
        pods = self.pods()
        return "{ " + ", ".join(pods[node]["status"]["podIP"] for node in nodes) + " }"

    def read(self, pod: dict[str, Any], path: str) -> str:
        """Straight from the agent, without the API server."""
        port = pod["spec"]["containers"][0]["ports"][0]["containerPort"]
        return self.cluster.fetch(f"http://{pod['status']['podIP']}:{port}{path}")

    def reports(self, network: str = "pod") -> dict[str, Any]:
        pods = self.pods(network)
        return {node: json.loads(self.read(pod, "/api/v1/report")) for node, pod in pods.items()}

    def wait_until_healthy(self, network: str = "pod") -> dict[str, Any]:
        """The reports by node, once every result on every node is ok."""

        def healthy() -> dict[str, Any]:
            reports = self.reports(network)
            assert sorted(reports) == NODES
            for report in reports.values():
                assert {result["status"] for result in report["results"]} == {"ok"}, report["findings"]
            return reports

        return eventually(healthy, seconds=180)
