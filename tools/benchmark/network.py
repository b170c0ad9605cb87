"""The VPC's network: this process's namespace, where every server's address is local, and one for each pod.

No namespace has a link out. Faults and counters sit on the VPC's side, so that a dropped packet is silence.
"""

import json
import os
import subprocess
from collections import Counter
from enum import Enum
from ipaddress import IPv4Address

VPC_DNS = "10.0.0.2"
CLUSTER_DNS = "172.20.0.10"
CLUSTER_DNS_REPLICAS = ("10.0.0.11", "10.0.0.12")
API_SERVER, API_PORT = "172.20.0.1", 6443
SCRAPE_PORT = 9731
UNTRUSTED_PORT, MUTE_PORT, EMPTY_DNS_PORT = 444, 445, 54
# Nothing that is sent here is ever answered.
VOID = "10.0.0.99:9"

TO_DNS = "meta l4proto { tcp, udp } th dport 53"
TO_ENDPOINTS = "tcp dport 443"
TO_FIRST_ADDRESSES = f"ip daddr 198.18.0.0/20 {TO_ENDPOINTS}"


def endpoint_address(name: int, address: int) -> str:
    """Public as far as the agent knows, and in a /20 for each position in an answer."""
    return str(IPv4Address("198.18.0.1") + address * 4096 + name)


class Fault(Enum):
    """What it is called, and its nftables rules."""

    NONE = ("healthy",)
    BLACK_HOLE = ("every endpoint black-holed", f"{TO_ENDPOINTS} drop")
    ONE_ADDRESS = ("one address of three black-holed", f"{TO_FIRST_ADDRESSES} drop")
    REFUSED = ("every connection refused", f"{TO_ENDPOINTS} reject with tcp reset")
    DNS_DEAD = ("both resolvers silent", f"{TO_DNS} drop")
    CLUSTER_DNS_DEAD = ("cluster DNS silent", f"ip daddr != {VPC_DNS} {TO_DNS} drop")
    DNS_REJECTS = ("both resolvers' ports closed", f"{TO_DNS} reject")
    NAMES_GONE = ("every name NXDOMAIN", f"udp dport 53 redirect to :{EMPTY_DNS_PORT}")
    TLS_STALLED = ("every handshake stalls", f"{TO_ENDPOINTS} ip length > 100 drop")
    UNTRUSTED = ("every certificate untrusted", f"{TO_ENDPOINTS} redirect to :{UNTRUSTED_PORT}")
    ONE_UNTRUSTED = (
        "one address of three untrusted",
        f"{TO_FIRST_ADDRESSES} redirect to :{UNTRUSTED_PORT}",
    )
    NO_REPLY = ("no reply to any request", f"{TO_ENDPOINTS} redirect to :{MUTE_PORT}")
    LOSS = (
        "20 % of packets lost",
        f"{TO_DNS} numgen random mod 5 0 drop",
        f"{TO_ENDPOINTS} numgen random mod 5 0 drop",
    )

    @property
    def title(self) -> str:
        return str(self.value[0])


def run(*command: str, given: str = "") -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr}")
    return done.stdout


def build() -> None:
    if os.getpid() != 1 or run("ip", "route", "show", "table", "all").strip():
        raise RuntimeError("refusing to run outside fresh namespaces")
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    local = ("10.0.0.0/24", "172.20.0.0/16", "198.18.0.0/16")
    routes = "".join(f"route add local {block} dev lo\n" for block in local)
    run("ip", "-batch", "-", given=f"link set lo up\n{routes}")
    # Without a limit on ICMP errors, every rejected query fails at once.
    run("sh", "-c", "echo 0 >/proc/sys/net/ipv4/icmp_ratemask")
    set_fault(Fault.NONE)


def set_fault(fault: Fault) -> None:
    """Connection tracking, which would be charged to the sender, runs only under a redirect."""
    rules = fault.value[1:]
    kind = "nat hook prerouting" if any("redirect" in rule for rule in rules) else "filter hook input"
    void = "ip daddr {} tcp dport {} drop".format(*VOID.split(":"))
    script = f"""
        table ip fault
        delete table ip fault
        table ip fault {{
            chain void {{ type filter hook input priority 0; {void}; }}
            chain fault {{ type {kind} priority 0; {"".join(f"{rule}; " for rule in rules)} }}
        }}
    """
    run("nft", "-f", "-", given=script)


class Pod:
    """A namespace for one prober, and a count of what crosses its link."""

    def __init__(self, number: int) -> None:
        self.name = f"pod{number}"
        self.address = f"10.1.{number}.7"
        gateway = f"10.1.{number}.1"
        # Without gso_max_segs, one header would be counted for many packets.
        link = "mtu 1500 gso_max_segs 1"
        script = f"""
            ip netns add {self.name}
            ip link add {self.name} {link} type veth peer name eth0 netns {self.name} {link}
            ip address add {gateway}/24 dev {self.name}
            ip link set {self.name} up
            ip -n {self.name} link set lo up
            ip -n {self.name} link set eth0 up
            ip -n {self.name} address add {self.address}/24 dev eth0
            ip -n {self.name} route add default via {gateway}
            for _ in $(seq 200); do
                ip -n {self.name} link show eth0 | grep -q 'state UP' && exit
                sleep 0.05
            done
            exit 1
        """
        run("sh", "-ec", script)
        run("nft", "-f", "-", given=self._counters())

    def _counters(self) -> str:
        # A resent SYN or hello counts as bytes, and not as another connection or handshake.
        flow = "ip daddr . tcp sport . tcp sequence"
        seen = f"typeof {flow}; flags dynamic, timeout; timeout 1m; size 1000000;"
        client_hello = "@ih,0,16 0x1603 @ih,40,8 1"
        return f"""
            table ip {self.name} {{
                set seen {{ {seen} }}
                chain sent {{
                    type filter hook prerouting priority -300
                    iif != {self.name} accept
                    {TO_DNS} counter comment "queries"
                    ip daddr != {VPC_DNS} {TO_DNS} counter comment "cluster_queries"
                    {TO_ENDPOINTS} counter comment "endpoints"
                    {TO_ENDPOINTS} tcp flags == syn {flow} != @seen add @seen {{ {flow} }} \\
                        counter comment "connections"
                    {TO_ENDPOINTS} {client_hello} {flow} != @seen add @seen {{ {flow} }} \\
                        counter comment "handshakes"
                    tcp dport {API_PORT} tcp flags == syn counter comment "api_calls"
                }}
                chain received {{
                    type filter hook postrouting priority 300
                    oif != {self.name} accept
                    meta l4proto {{ tcp, udp }} th sport 53 counter comment "answers"
                    tcp sport 443 counter comment "endpoints"
                }}
            }}
        """

    def traffic(self) -> Counter[str]:
        """Totals so far. Bytes are whole IP packets, both ways."""
        packets: Counter[str] = Counter()
        size: Counter[str] = Counter()
        for item in json.loads(run("nft", "--json", "--terse", "list", "table", "ip", self.name))["nftables"]:
            for step in item.get("rule", {}).get("expr", []):
                if "counter" in step:
                    packets[item["rule"]["comment"]] += step["counter"]["packets"]
                    size[item["rule"]["comment"]] += step["counter"]["bytes"]
        del packets["endpoints"], packets["answers"]
        return packets + Counter(dns_bytes=size["queries"] + size["answers"], bytes=size["endpoints"])
