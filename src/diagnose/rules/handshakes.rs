//! TCP opens and the TLS handshake dies. Hellos that differ in one way each tell why.

use std::net::IpAddr;

use crate::agent::follow_up::Inquiry;
use crate::agent::schedule::Depth;
use crate::agent::store::{Seen, Topic};
use crate::diagnose::case::Case;
use crate::diagnose::claim::{Claim, Miss, Ruling, listing, require};
use crate::diagnose::words::{self, host_at};
use crate::probe::Attempt;
use crate::probe::hellos::{Hellos, SMALL_MSS};
use crate::report::{Phase, Reason, Status};

pub fn mtu_black_hole(case: &Case<'_>) -> Ruling {
    let hellos = hellos(case)?;
    require(ended_by(&hellos.usual, Reason::Timeout) && hellos.small_segments.got_through_tls())?;
    Ok(died(case, hellos)
        .evidence(format!(
            "The same handshake passes with an MSS of {SMALL_MSS}, so large packets are lost and \
             no ICMP message says so."
        ))
        .remedy(
            "Lower the pods' MTU to the path's (AWS_VPC_ENI_MTU and POD_MTU for the VPC CNI, which \
             defaults to 9001; endpoints and transit gateways carry 8500, the internet 1500, a VPN \
             less), or clamp the MSS. Let ICMP type 3 code 4 through security groups and ACLs.",
        ))
}

pub fn large_hello_dropped(case: &Case<'_>) -> Ruling {
    let hellos = hellos(case)?;
    require(!hellos.small_segments.got_through_tls() && hellos.classical.got_through_tls())?;
    Ok(died(case, hellos)
        .evidence(
            "The hello with a post-quantum key share, about 1,500 bytes, fails at any MSS. A \
             classical one, which fits in one packet, passes.",
        )
        .remedy(
            "A firewall judges the hello by its first packet: update it, or make it wait for the \
             whole hello (in AWS Network Firewall, drop only on ssl_state:client_hello). Until \
             then, run Go clients with GODEBUG=tlsmlkem=0, or tlskyber=0 for Go 1.23.",
        ))
}

pub fn sni_blocked(case: &Case<'_>) -> Ruling {
    let hellos = hellos(case)?;
    let renamed = hellos.renamed.as_ref().ok_or(Miss::No)?;
    // A server that does not know the other name may say so, which is a reply.
    let is_answered =
        ended_by(&renamed.attempt, Reason::Alert) && !ended_by(&hellos.usual, Reason::Alert);
    require(renamed.attempt.got_through_tls() || is_answered)?;
    Ok(died(case, hellos)
        .evidence(listing(
            "The same address replies to a hello that names ",
            &renamed.server_name,
            ", so something on the way filters by server name.",
        ))
        .remedy(listing(
            "Add ",
            case.target.endpoint.tls_name(),
            " to the domain allow list of the firewall, egress gateway or mesh.",
        )))
}

pub fn tls_blocked(case: &Case<'_>) -> Ruling {
    let hellos = hellos(case)?;
    require(!hellos.attempts().any(|it| it.got_through_tls() || ended_by(it, Reason::Alert)))?;
    let tried = if hellos.renamed.is_some() {
        "small, large or for another name"
    } else {
        "small or large"
    };
    Ok(died(case, hellos).evidence(format!("No hello gets a reply, {tried}.")).remedy(
        "Something accepts connections and does not pass TLS: a firewall that allows none of \
         these names, a mesh's sidecar or transparent proxy with no route for them, or a load \
         balancer with no healthy target.",
    ))
}

pub fn not_tls(case: &Case<'_>) -> Ruling {
    let (address, failure) = case.furthest()?;
    require(failure.phase == Phase::Tls && failure.reason == Reason::Malformed)?;
    Ok(Claim::failed()
        .evidence(listing(
            "The reply to the hello is not TLS, from ",
            host_at(case.host(), [address]),
            ".",
        ))
        .remedy(format!(
            "Check that port {} speaks TLS and not plain HTTP. If it should, a firewall's block \
             page or a mesh that takes the port for HTTP is answering in its place.",
            case.target.endpoint.port,
        )))
}

fn ended_by(attempt: &Attempt, reason: Reason) -> bool {
    attempt.failure.is_some_and(|failure| failure.reason == reason)
}

fn died(case: &Case<'_>, hellos: &Hellos) -> Claim {
    let place = format!("{} ({})", case.host(), hellos.address);
    let after = format!(", and then {}.", words::fate(&hellos.usual));
    Claim::failed().evidence(listing("TCP opens to ", place, after))
}

/// An experiment in which every connection opened and the client's own hello died again.
fn hellos<'a>(case: &Case<'a>) -> Result<&'a Hellos, Miss> {
    use Reason::{Alert, Closed, Reset, Timeout};
    let (address, failure) = case.furthest()?;
    require(
        failure.phase == Phase::Tls && matches!(failure.reason, Timeout | Reset | Closed | Alert),
    )?;
    let is_private = case.plan.is_private(address.ip);
    let topic = Topic::Hellos(case.entry.lane.endpoint.clone(), is_private);
    let since = case.lane.transport.since;
    let found = case.follow_up(&topic, since).and_then(|found| match &found.seen {
        Seen::Hellos(hellos) => Some((found, &**hellos)),
        _ => None,
    });
    let is_sound = |hellos: &Hellos| {
        hellos.attempts().all(|attempt| attempt.opened) && !hellos.usual.got_through_tls()
    };
    if found.is_none_or(|(found, hellos)| case.is_due_again(found, since, is_sound(hellos))) {
        let working = working_name(case, is_private);
        if working.is_some() || !case.scene.is_starting() {
            let other_name = working.or_else(|| well_known_name(case)).map(str::to_owned);
            let other_name = other_name.filter(|_| !is_address(case.target.endpoint.tls_name()));
            case.want(topic, || Inquiry::Hellos { address: address.ip, other_name });
        }
    }
    match found {
        Some((_, hellos)) if is_sound(hellos) => Ok(hellos),
        // The fault has changed or gone.
        Some((found, _))
            if case.pass.started > found.started
                && case.pass.reach.exchanged > Some(found.started) =>
        {
            Err(Miss::No)
        }
        Some(_) => {
            case.probe_again(Depth::Everywhere);
            Err(Miss::NotYet(Status::Failed))
        }
        None => Err(Miss::NotYet(Status::Failed)),
    }
}

/// Best is one that passed the same firewall, and lately.
fn working_name<'a>(case: &Case<'a>, is_private: bool) -> Option<&'a str> {
    let working = case.scene.open().iter().filter_map(|(entry, lane)| {
        let (endpoint, target) = (&entry.lane.endpoint, case.scene.roster.target(entry));
        let name = endpoint.tls_name();
        let address = lane.pass.addresses().iter().find(|address| address.works())?;
        let is_alike = case.plan.is_private(address.ip) == is_private && !target.has_gateway;
        (endpoint.protocol.has_tls()
            && name != case.target.endpoint.tls_name()
            && !is_address(name))
        .then_some((is_alike, lane.pass.reach.exchanged, name))
    });
    let (is_alike, _, name) = working.max()?;
    (is_alike || !case.scene.is_starting()).then_some(name)
}

fn well_known_name<'a>(case: &Case<'a>) -> Option<&'a str> {
    let mut names = case.plan.well_known_hosts.iter().map(String::as_str);
    names.find(|name| *name != case.target.endpoint.tls_name())
}

fn is_address(name: &str) -> bool {
    name.parse::<IpAddr>().is_ok()
}
