//! Three namespaces in a row, with no link out: the pod, a router, and this process's own, where
//! every address of the VPC and the internet is local. Faults go in the router, because a drop in
//! the client's own stack is an error at once and not silence.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::scenario::Scenario;
use crate::{Result, ensure};

/// The agent's own server, which no scenario's rules touch.
pub const AGENT: &str = "10.0.1.7:9731";

const LINKS: &str = "
    mount -t tmpfs tmpfs /run
    mkdir /run/netns /run/lab
    ip netns add router
    ip netns add pod
    # Without gso_max_segs, rules would see packets far larger than the MTU.
    link=\"mtu $MTU gso_max_segs 1\"
    ip link add vpc $link type veth peer name outside netns router $link
    ip -n router link add inside $link type veth peer name eth0 netns pod $link
    ip -batch - <<END
        link set lo up
        link set vpc up
        address add 10.0.2.2/24 dev vpc
        route add 10.0.1.0/24 via 10.0.2.1
        route add local 10.0.0.0/24 dev lo
        route add local 10.0.8.0/21 dev lo
        route add local 10.0.16.0/20 dev lo
        route add local 172.20.0.0/16 dev lo
        route add local 169.254.20.10 dev lo
        route add local 198.18.0.0/16 dev lo
        route add local 198.51.100.0/24 dev lo
        route add local 203.0.113.0/24 dev lo
END
    ip -n router -batch - <<END
        link set outside up
        link set inside up
        address add 10.0.2.1/24 dev outside
        address add 10.0.1.1/24 dev inside
        route add default via 10.0.2.2
END
    ip -n pod -batch - <<END
        link set lo up
        link set eth0 up
        address add 10.0.1.7/24 dev eth0
        route add default via 10.0.1.1
END
    ip netns exec router sh -ec '
        echo 1 >/proc/sys/net/ipv4/ip_forward
        echo 0 >/proc/sys/net/ipv4/icmp_ratemask'
";

/// Neighbours are static: discovery would hold up the first packets, which looks like loss.
const IPV6: &str = "
    ip netns exec router sh -ec 'echo 1 >/proc/sys/net/ipv6/conf/all/forwarding'
    echo 1 >/proc/sys/net/ipv6/ip_nonlocal_bind
    ip -batch - <<END
        link set vpc address 02:00:00:00:02:02
        address add 2001:db8:2::2/64 dev vpc nodad
        neighbour add 2001:db8:2::1 lladdr 02:00:00:00:02:01 dev vpc
        route add 2001:db8:1::/64 via 2001:db8:2::1
        route add local 2001:db8:a::/48 dev lo
END
    ip -n router -batch - <<END
        link set outside address 02:00:00:00:02:01
        link set inside address 02:00:00:00:01:01
        address add 2001:db8:2::1/64 dev outside nodad
        address add 2001:db8:1::1/64 dev inside nodad
        neighbour add 2001:db8:2::2 lladdr 02:00:00:00:02:02 dev outside
        neighbour add 2001:db8:1::7 lladdr 02:00:00:00:01:07 dev inside
        route add ::/0 via 2001:db8:2::2
END
    ip -n pod -batch - <<END
        link set eth0 address 02:00:00:00:01:07
        address add 2001:db8:1::7/64 dev eth0 nodad
        neighbour add 2001:db8:1::1 lladdr 02:00:00:00:01:01 dev eth0
        route add ::/0 via 2001:db8:1::1
END
";

/// The kernel brings a link up in its own time, and drops what is sent before that.
const AWAIT_LINKS: &str = "
    for _ in $(seq 200); do
        up=$({ ip -o link; ip -n router -o link; ip -n pod -o link; } | grep -c 'state UP') || true
        [ \"$up\" = 4 ] && exit
        sleep 0.05
    done
    echo 'the links did not come up' >&2
    exit 1
";

pub fn build(scenario: &Scenario) -> Result {
    let routes = feed(Command::new("ip").args(["route", "show", "table", "all"]), "")?;
    let alone = std::process::id() == 1 && routes.trim().is_empty();
    ensure(alone, || "refusing to play outside fresh namespaces".into())?;
    let script = [LINKS, if scenario.ipv6 { IPV6 } else { "" }, AWAIT_LINKS].concat();
    let mtu = scenario.mtu.unwrap_or(1500).to_string();
    feed(Command::new("sh").args(["-ec", &script]).env("MTU", mtu), "").map(drop)
}

/// Replaces the router's rules in one transaction.
pub fn set_rules(scenario: &Scenario, further: &[String]) -> Result {
    let dnat = scenario.dnat.join("\n");
    let firewall = [&scenario.firewall, further].concat().join("\n");
    let rules = format!(
        "flush ruleset
        define internet = 203.0.113.0/24
        define vpc_dns = 10.0.0.2
        define cluster_dns = 172.20.0.10
        table inet lab {{
            set seen {{ type inet_service; flags dynamic; }}
            chain services {{
                type nat hook prerouting priority dstnat
                {dnat}
            }}
            chain faults {{
                type filter hook forward priority filter
                tcp dport 9731 accept
                tcp sport 9731 accept
                {firewall}
            }}
        }}\n"
    );
    feed(inside("router").args(["nft", "-f", "-"]), &rules).map(drop)
}

/// A command to which the program and its arguments are still to be added.
pub fn inside(namespace: &str) -> Command {
    let mut command = Command::new("nsenter");
    command.arg(format!("--net=/run/netns/{namespace}"));
    command
}

/// Runs a tool to its end, which must be a success, and returns its output.
pub fn feed(command: &mut Command, input: &str) -> Result<String> {
    let program = command.get_program().display().to_string();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| format!("cannot start {program}: {error}"))?;
    child.stdin.take().ok_or("no standard input")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure(output.status.success(), || format!("{program} failed: {stdout}{stderr}"))?;
    Ok(stdout)
}
