//! The HTTP proxy in front of a target.

use crate::diagnose::case::Case;
use crate::diagnose::claim::{Claim, Miss, Ruling, listing, require};
use crate::diagnose::witness::witness_among_all;
use crate::diagnose::words;
use crate::plan::{Protocol, Proxy};
use crate::report::{Path, Phase, Reason};

pub fn unreachable(case: &Case<'_>) -> Ruling {
    let proxy = case.target.endpoint.proxy.as_ref().ok_or(Miss::No)?;
    let (address, failure) = case.furthest()?;
    require(failure.phase == Phase::Connect || (drops_tunnel(case) && carried(case)?.is_none()))?;
    Ok(Claim::failed()
        .group(name(proxy))
        .evidence(format!(
            "The proxy at {}, port {}, does not answer: {}.",
            words::host_at(&proxy.host, case.addresses()),
            proxy.port,
            words::fate(address.attempt()),
        ))
        .remedy(
            "Check that the proxy runs, that HTTPS_PROXY has its address, port and scheme, and \
             that its security group admits the nodes and pods.",
        )
        .remedy(listing("If no proxy is needed for ", case.host(), ", use NO_PROXY.")))
}

pub fn denied(case: &Case<'_>) -> Ruling {
    let proxy = case.target.endpoint.proxy.as_ref().ok_or(Miss::No)?;
    let answer = refusal(case)?;
    let claim = Claim::failed().group(format!("{} {answer}", name(proxy))).evidence(listing(
        format!("The proxy at {} does not pass requests for ", name(proxy)),
        case.host(),
        format!(": {answer}."),
    ));
    Ok(if answer.contains("407") {
        claim.remedy(
            "Put a user name and password that the proxy accepts in HTTPS_PROXY, with special \
             characters percent-encoded.",
        )
    } else {
        claim.remedy(listing(
            "Allow ",
            case.host(),
            " on the proxy, and check that the proxy can resolve and reach it. A VPC endpoint or \
             a node's credential service belongs in NO_PROXY.",
        ))
    })
}

fn refusal(case: &Case<'_>) -> Result<String, Miss> {
    // A node's own credential services never answer 403 to what the agent asks, so it is the proxy.
    let is_relayed =
        case.target.identity.is_some() && case.target.endpoint.protocol == Protocol::Http;
    let mut replies = case.addresses().filter_map(|address| address.attempt().reply.as_ref());
    if is_relayed && replies.any(|reply| reply.status == 403) {
        return Ok("it answers 403 Forbidden".into());
    }
    let (address, failure) = case.furthest()?;
    if let (Reason::Denied, Some(status)) = (failure.reason, &address.attempt().detail) {
        return Ok(format!("it answers {status}"));
    }
    require(drops_tunnel(case))?;
    let other = carried(case)?.ok_or(Miss::No)?;
    Ok(format!("{}, while it carries {other}", words::failure(failure)))
}

fn drops_tunnel(case: &Case<'_>) -> bool {
    use Reason::{Denied, ExpiredCertificate, UntrustedCertificate, WrongCertificate};
    case.lane.transport.state.is_some_and(|failure| {
        failure.phase == Phase::Proxy
            && !matches!(
                failure.reason,
                Denied | UntrustedCertificate | ExpiredCertificate | WrongCertificate
            )
    })
}

/// A host that the same proxy does open a tunnel to.
fn carried<'a>(case: &Case<'a>) -> Result<Option<&'a str>, Miss> {
    let tunnels = case.scene.open_by(Path::Proxy).map(|(entry, lane)| (&entry.lane, lane));
    let tunnels = tunnels.filter(|(key, _)| {
        key.endpoint.proxy == case.target.endpoint.proxy && key.endpoint.protocol != Protocol::Http
    });
    Ok(witness_among_all(case, tunnels)?.map(|(key, _)| &*key.endpoint.host))
}

fn name(proxy: &Proxy) -> String {
    let Proxy { host, port, .. } = proxy;
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
