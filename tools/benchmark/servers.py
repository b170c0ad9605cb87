"""What the probers talk to: dnsmasq for both resolvers, nginx for the endpoints and the API server."""

import json
import socket
import subprocess
import time
from pathlib import Path

import network
from network import run

REGION = "eu-central-1"
NODE = "ip-10-1-0-7.eu-central-1.compute.internal"
EXTRA_DOMAIN = "targets.benchmark.example"
SERVICE_ACCOUNT = Path("/run/secrets/kubernetes.io/serviceaccount")
ZONE_LABELS = {
    "topology.kubernetes.io/region": REGION,
    "topology.kubernetes.io/zone": f"{REGION}a",
    "topology.k8s.aws/zone-id": "euc1-az2",
    "eks.amazonaws.com/nodegroup": "general",
}


def make_certificates(directory: Path, hosts: list[str]) -> None:
    """Under each of two roots, a chain of three RSA-2048 certificates: TRUST.pem, with TRUST-leaf.key."""
    names = ",".join(
        [*(f"DNS:{host}" for host in hosts), f"DNS:*.{EXTRA_DOMAIN}", f"IP:{network.API_SERVER}"]
    )
    for trust in ("trusted", "untrusted"):
        chain: list[str] = []
        signer: list[str] = []
        for role in ("root", "cross", "intermediate", "leaf"):
            pem, key = (str(directory / f"{trust}-{role}.{kind}") for kind in ("pem", "key"))
            extensions = [
                f"basicConstraints=critical,CA:{str(role != 'leaf').upper()}",
                f"authorityInfoAccess=caIssuers;URI:http://pki.benchmark.example/{role}.cer",
                f"crlDistributionPoints=URI:http://pki.benchmark.example/{role}.crl",
                f"subjectAltName={names}" if role == "leaf" else "keyUsage=critical,keyCertSign",
            ]
            run(
                *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "30", *signer),
                *("-subj", f"/C=US/O=Benchmark/CN={trust} {role}", "-keyout", key, "-out", pem),
                *(word for extension in extensions for word in ("-addext", extension)),
            )
            signer = ["-CA", pem, "-CAkey", key]
            chain.insert(0, Path(pem).read_text())
        (directory / f"{trust}.pem").write_text("".join(chain[:-1]))


def start(directory: Path, certificates: Path, hosts: list[str], addresses: int) -> None:
    """They end with the PID namespace."""
    records = [
        f"{network.endpoint_address(index, address)} {host}\n"
        for index, host in enumerate(hosts)
        for address in range(addresses)
    ]
    (directory / "hosts").write_text("".join(records))
    resolvers = ",".join((network.VPC_DNS, network.CLUSTER_DNS, *network.CLUSTER_DNS_REPLICAS))
    dnsmasq = [
        *("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/#/"),
        f"--host-record=kubernetes.default.svc.cluster.local,{network.API_SERVER}",
    ]
    (directory / "nginx.conf").write_text(nginx_conf(certificates))
    for command in (
        [*dnsmasq, "--bind-interfaces", f"--listen-address={resolvers}", f"--addn-hosts={directory}/hosts"],
        [*dnsmasq, f"--port={network.EMPTY_DNS_PORT}"],
        ["nginx", "-e", "stderr", "-p", str(directory), "-c", "nginx.conf"],
    ):
        with (directory / "servers.log").open("a") as log:
            subprocess.Popen(command, stdout=log, stderr=log)
    for port in (53, network.EMPTY_DNS_PORT, 443):
        await_port(network.VPC_DNS, port, directory / "servers.log")

    SERVICE_ACCOUNT.mkdir(parents=True)
    (SERVICE_ACCOUNT / "token").write_text("benchmark")
    (SERVICE_ACCOUNT / "ca.crt").write_text((certificates / "trusted-root.pem").read_text())


def await_port(address: str, port: int, log: Path) -> None:
    for _ in range(600):
        with socket.socket() as attempt:
            if attempt.connect_ex((address, port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError(f"nothing listens on {address}:{port}\n{log.read_text()}")


def nginx_conf(certificates: Path) -> str:
    def server(port: int, trust: str, body: str) -> str:
        return f"""server {{
            listen {port} ssl backlog=4096;
            ssl_certificate {certificates}/{trust}.pem;
            ssl_certificate_key {certificates}/{trust}-leaf.key;
            {body}
        }}"""

    replicas = [{"addresses": [address]} for address in network.CLUSTER_DNS_REPLICAS]
    objects = {
        "/api/v1/nodes/": {"metadata": {"labels": ZONE_LABELS}},
        "/api/v1/namespaces/kube-system/services/": {"spec": {"clusterIP": network.CLUSTER_DNS}},
        "/apis/discovery.k8s.io/": {"items": [{"endpoints": replicas}]},
    }
    api = "".join(f"location {path} {{ return 200 '{json.dumps(body)}'; }}" for path, body in objects.items())
    reply = "return 200 'healthy';"
    temporary = "".join(
        f"{use}_temp_path temp;" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    return f"""
        user root root;
        daemon off;
        master_process off;
        pid nginx.pid;
        events {{ worker_connections 1000; }}
        http {{
            access_log off;
            ssl_protocols TLSv1.2 TLSv1.3;
            {temporary}
            {server(443, "trusted", reply)}
            {server(network.UNTRUSTED_PORT, "untrusted", reply)}
            {server(network.MUTE_PORT, "trusted", f"location / {{ proxy_pass http://{network.VOID}; }}")}
            {server(network.API_PORT, "trusted", api)}
        }}
    """
