"""The two programs under test, each in a pod of its own, and how their cost is read."""

import ctypes
import gzip
import http.client
import json
import os
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import network
import servers

BLACKBOX = "prometheus-blackbox-exporter"
NODE_DOMAIN = f"{servers.REGION}.compute.internal"
RESOLV_CONFS = {
    "Default": f"nameserver {network.VPC_DNS}\nsearch {NODE_DOMAIN}\n",
    "ClusterFirst": f"nameserver {network.CLUSTER_DNS}\noptions ndots:5\n"
    f"search monitoring.svc.cluster.local svc.cluster.local cluster.local {NODE_DOMAIN}\n",
}


@dataclass(frozen=True)
class Sample:
    """Totals since the process started, and its memory now."""

    seconds: float
    cpu_seconds: float
    resident_mib: float
    peak_mib: float
    traffic: Counter[str]


class Prober:
    def __init__(
        self, directory: Path, pod: network.Pod, policy: str, command: list[str], variables: dict[str, str]
    ) -> None:
        self.pod = pod
        resolv_conf = directory / f"{pod.name}.resolv.conf"
        resolv_conf.write_text(RESOLV_CONFS[policy])
        own = Path("/etc/resolv.conf").resolve()
        if own.is_relative_to("/run"):
            own.parent.mkdir(parents=True, exist_ok=True)
            own.touch()
        # Each step replaces the last, so the process that is measured is the prober itself.
        enter = f'mount --bind "$0" {own} && exec nsenter --net=/run/netns/{pod.name} "$@"'
        log = directory / f"{pod.name}.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                ["unshare", "--mount", "sh", "-c", enter, str(resolv_conf), *command],
                env={"PATH": os.environ["PATH"], **variables},
                stdout=output,
                stderr=output,
            )
        servers.await_port(pod.address, network.SCRAPE_PORT, log)
        self.scraper = self._connect()

    def _connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(self.pod.address, network.SCRAPE_PORT, timeout=30)

    def scrape(self, path: str) -> str:
        """As Prometheus does: gzipped, on a connection that stays open."""
        self.scraper.request("GET", path, headers={"Accept-Encoding": "gzip"})
        response = self.scraper.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{path} answered {response.status}")
        return (gzip.decompress(body) if response.getheader("Content-Encoding") else body).decode()

    def check_health(self, path: str) -> None:
        """As the kubelet does: on a new connection."""
        connection = self._connect()
        connection.request("GET", path, headers={"Connection": "close"})
        with connection.getresponse() as response:
            response.read()
            if response.status != 200:
                raise RuntimeError(f"{path} answered {response.status}")

    def sample(self) -> Sample:
        # The scheduler's count of time on a core, as in schedstat, but with threads that have ended.
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock)):
            raise RuntimeError("the prober has ended")
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        mib = {line.split(":")[0]: int(line.split()[1]) / 1024 for line in lines if line.startswith("Vm")}
        cpu = time.clock_gettime(clock.value)
        return Sample(time.monotonic(), cpu, mib["VmRSS"], mib["VmHWM"], self.pod.traffic())


class Agent(Prober):
    """As the chart runs it: a `dnsPolicy: Default` pod that reads its Node and derives ClusterFirst."""

    READY, ALIVE = "/readyz", "/healthz"

    def __init__(self, directory: Path, binary: Path, root: Path, config: dict[str, Any]) -> None:
        file = directory / "config.yaml"
        file.write_text(json.dumps({"region": servers.REGION, "caBundle": str(root), **config}))
        variables = {
            "NODE_NAME": servers.NODE,
            "POD_NAMESPACE": "monitoring",
            "KUBERNETES_SERVICE_HOST": network.API_SERVER,
            "KUBERNETES_SERVICE_PORT": str(network.API_PORT),
        }
        command = [str(binary), "run", f"--config={file}"]
        super().__init__(directory, network.Pod(0), "Default", command, variables)

    def series(self) -> int:
        return sum(not line.startswith("#") for line in self.scrape("/metrics").splitlines() if line)

    def results(self) -> list[dict[str, Any]]:
        results: list[dict[str, Any]] = json.loads(self.scrape("/api/v1/report"))["results"]
        return results


class Blackbox(Prober):
    READY = ALIVE = "/-/healthy"

    def __init__(self, directory: Path, number: int, root: Path, policy: str) -> None:
        modules = {
            "http": {"prober": "http", "http": {"preferred_ip_protocol": "ip4", "follow_redirects": False}},
            "tcp": {"prober": "tcp", "tcp": {"preferred_ip_protocol": "ip4", "tls": True}},
        }
        file = directory / "blackbox.yaml"
        file.write_text(json.dumps({"modules": modules}))
        command = [BLACKBOX, f"--config.file={file}", f"--web.listen-address=:{network.SCRAPE_PORT}"]
        # Its cheapest set-up: `ca_file` would be read for every probe, and glibc's resolver takes threads.
        variables = {"SSL_CERT_FILE": str(root), "GODEBUG": "netdns=go"}
        super().__init__(directory, network.Pod(number), policy, command, variables)

    def probe(self, module: str, host: str) -> None:
        target = f"https://{host}/" if module == "http" else f"{host}:443"
        if "\nprobe_success 1" not in self.scrape(f"/probe?module={module}&target={target}"):
            raise RuntimeError(f"blackbox_exporter failed to probe {target}")
