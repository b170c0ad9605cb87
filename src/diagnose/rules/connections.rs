//! What a name's own addresses show, without comparing it with another.

use std::net::IpAddr;

use crate::agent::pass::Address;
use crate::diagnose::case::Case;
use crate::diagnose::claim::{Claim, Miss, Ruling, listing, require};
use crate::diagnose::witness::may_span_an_outage;
use crate::diagnose::words::{self, host_at};
use crate::probe::Failure;
use crate::report::{Path, Phase, Reason};

pub fn loss(case: &Case<'_>) -> Ruling {
    let lossy = case.addresses().find(|address| address.is_lossy()).ok_or(Miss::No)?;
    let lanes = case.scene.probed().iter();
    require(!may_span_an_outage(case, case.pass.started, lanes, |lane| lane.connections))?;
    let after = match lossy.lost {
        Some(failure) => format!(", {} and then works from another port.", words::failure(failure)),
        None => ", the connection opens only after the SYN is sent again.".into(),
    };
    let through_nat = (!case.plan.is_private(lossy.ip)).then_some(
        "On the way out, check the NAT gateway's ErrorPortAllocation and PacketsDropCount.",
    );
    Ok(Claim::degraded()
        .evidence(listing("For ", host_at(case.looked_up_name(), [lossy]), after))
        .remedy(
            "Check this node's conntrack table (insert_failed, conntrack_allowance_exceeded) and \
             pps_allowance_exceeded, and that network ACLs let replies in on ports 1024 to 65535.",
        )
        .more_remedy(through_nat))
}

pub fn ipv6_unreachable(case: &Case<'_>) -> Ruling {
    let family =
        |is_wanted: fn(&IpAddr) -> bool| case.addresses().filter(move |it| is_wanted(&it.ip));
    let all = |is_wanted, test: fn(&Address) -> bool| {
        family(is_wanted).next().is_some() && family(is_wanted).all(test)
    };
    require(all(IpAddr::is_ipv6, Address::is_silent) && all(IpAddr::is_ipv4, Address::works))?;
    Ok(Claim::degraded()
        .evidence(listing(
            "The pod has an IPv6 route, but no reply comes over IPv6 from ",
            host_at(case.looked_up_name(), family(IpAddr::is_ipv6)),
            ". IPv4 works, so clients that try IPv6 first are delayed.",
        ))
        .remedy(
            "Route ::/0 to an egress-only internet gateway, and allow IPv6 in the security groups \
             and network ACLs. Or stop using dual-stack names.",
        ))
}

pub fn address_unreachable(case: &Case<'_>) -> Ruling {
    require(case.pass.works())?;
    let failing = || case.addresses().filter(|address| !address.works());
    let (first, failure) = failing().find_map(|it| Some((it, it.failure()?))).ok_or(Miss::No)?;
    let (host, working) = (case.looked_up_name(), case.addresses().filter(|it| it.works()));
    let alike = failing().filter(|address| address.failure() == Some(failure));
    let remedy = if case.plan.is_private(first.ip) {
        "A VPC endpoint has one interface a zone. Find the one with the failing address, and \
         compare its subnet's network ACL and routes with a working one's. If it no longer \
         exists, mend the DNS record."
    } else {
        "Look for a firewall, NetworkPolicy or route that lists addresses and misses these. \
         AWS's public addresses change, so allow by name or by its published ranges."
    };
    Ok(Claim::degraded()
        .group(failure.phase.to_string())
        .evidence(listing(
            "For ",
            host_at(host, alike),
            format!(", {}.", words::fate(first.attempt())),
        ))
        .evidence(listing("Other addresses work: ", host_at(host, working), "."))
        .evidence("A client that picks a failing one first waits or fails.")
        .remedy(remedy))
}

pub fn refused(case: &Case<'_>) -> Ruling {
    const REFUSED: Failure = Failure::new(Phase::Connect, Reason::Refused);
    require(
        case.furthest()?.1 == REFUSED && case.addresses().all(|it| it.failure() == Some(REFUSED)),
    )?;
    Ok(Claim::failed()
        .evidence(listing(
            format!("On port {}, every address resets the SYN for ", case.target.endpoint.port),
            host_at(case.host(), case.addresses()),
            ".",
        ))
        .remedy(
            "Security groups drop and never reset, so nothing listens there or a firewall or mesh \
             rejects it. Check the port, that the server runs, and that the name points at it.",
        ))
}

pub fn no_http_reply(case: &Case<'_>) -> Ruling {
    let (address, failure) = case.furthest()?;
    require(failure.phase == Phase::Http)?;
    let opened =
        if case.target.endpoint.protocol.has_tls() { "TLS completes" } else { "TCP opens" };
    let suspects = if case.lane.path.state == Path::Proxy {
        "the proxy"
    } else {
        "any proxy or mesh on the way"
    };
    Ok(Claim::failed()
        .evidence(listing(
            format!("{opened} with "),
            host_at(case.host(), [address]),
            format!(", and then {}.", words::fate(address.attempt())),
        ))
        .remedy(format!(
            "Check the server and what stands behind its load balancer, {suspects}, and whether \
             it demands a client certificate. If it does not speak HTTP, use a tls:// or tcp:// URL."
        )))
}
