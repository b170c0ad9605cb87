//! Names whose every address is silent.

use std::net::IpAddr;

use crate::agent::schedule::Depth;
use crate::diagnose::case::{Case, REFRESH};
use crate::diagnose::claim::{Claim, Miss, Ruling, Sentence, listing, require};
use crate::diagnose::witness::{witness, witness_among_all};
use crate::diagnose::words::{self, host_at};
use crate::plan::IdentityCheck;
use crate::report::{Path, Reason, Status};

pub fn private_endpoint_blocked(case: &Case<'_>) -> Ruling {
    let claim = silence(case, Path::Private)?;
    if case.target.identity == Some(IdentityCheck::Imds) {
        return Ok(claim.group("imds").remedy(
            "Check that the instance's metadata endpoint is enabled, and whether a NetworkPolicy \
             or a rule on the node keeps pods from it on purpose.",
        ));
    }
    let was_public = case.lane.worked.filter(|(_, path)| *path == Path::Public).map(|_| {
        listing(
            "Public addresses worked before for ",
            case.host(),
            ", so a VPC endpoint or private zone is new.",
        )
    });
    let owner = if case.target.is_aws { "VPC endpoint" } else { "server" };
    Ok(claim
        .more_evidence(was_public.or_else(|| worked_until(case)))
        .more_evidence(still_open(case, Path::Private))
        .remedy(format!(
            "Allow TCP {} from the nodes and pods in the {owner}'s security group.",
            case.target.endpoint.port,
        ))
        .remedy(
            "A pod cannot tell that from the other candidates: its own security group's outbound \
             rules, a network ACL, a missing route or a NetworkPolicy.",
        ))
}

pub fn global_endpoint_unreachable(case: &Case<'_>) -> Ruling {
    let key = case.entry.regional.as_ref().ok_or(Miss::No)?;
    let claim = silence(case, Path::Public)?;
    let lane = case.scene.store.lanes.get(key);
    // The schedule looks after it only if it is a target.
    let is_target = !case.scene.roster.entries_of(key).is_empty();
    let is_recent = lane.is_some_and(|lane| lane.pass.started >= case.lane.road.since);
    if !is_target && (!is_recent || lane.is_some_and(|it| it.recorded + REFRESH <= case.scene.now))
    {
        case.scene.want_pass(key, Depth::Deep);
    }
    let lane = lane.filter(|_| is_target || is_recent).ok_or(Miss::NotYet(Status::Failed))?;
    require(lane.pass.works())?;
    let is_private = lane.path.state == Path::Private;
    // A name in the VPC that has not just healed itself needs no more than to be recent.
    let has_just_healed = lane.road.before.is_some() && lane.road.since > case.pass.started;
    if !(is_private && is_recent) || has_just_healed {
        witness(case, [(key, lane)].into_iter())?.ok_or(Miss::No)?;
    }
    let regional = &key.endpoint.host;
    let region = case.plan.region.as_deref().unwrap_or("REGION");
    let remedy = if case.target.service.as_deref() == Some("sts") {
        format!(
            "Set AWS_STS_REGIONAL_ENDPOINTS=regional and AWS_REGION={region} on every workload \
             that calls STS. Old SDKs ignore them, such as aws-sdk-go before 1.25.18: upgrade \
             those, or set their STS endpoint to https://{regional}."
        )
    } else {
        format!(
            "Set AWS_REGION={region} on the workload, or point its client at https://{regional}."
        )
    };
    let place = if is_private { ", inside the VPC" } else { "" };
    Ok(claim
        .group(regional)
        .evidence(format!(
            "The regional name {} works{place}.",
            host_at(regional, lane.pass.addresses())
        ))
        .more_evidence(is_private.then_some("A VPC endpoint serves only the regional name."))
        .remedy(remedy))
}

pub fn destination_blocked(case: &Case<'_>) -> Ruling {
    let claim = silence(case, Path::Public)?;
    let (other, is_ipv6) = way_out(case)?.ok_or(Miss::No)?;
    let needs_ipv6 = is_ipv6 && case.addresses().all(|address| address.ip.is_ipv4());
    Ok(claim
        .evidence(listing("There is a way out: connections open to ", other, "."))
        .more_evidence(worked_until(case))
        .remedy(listing(
            "Allow ",
            case.host(),
            " in whatever filters by destination: a firewall, a NetworkPolicy, a security group's \
             outbound rules, a network ACL or a more specific route.",
        ))
        .more_remedy(needs_ipv6.then_some(
            "That way is IPv6, and these addresses are IPv4: use the dual-stack name \
             (AWS_USE_DUALSTACK_ENDPOINT=true), or add NAT.",
        ))
        .more_remedy(create_endpoint(case)))
}

pub fn no_public_egress(case: &Case<'_>) -> Ruling {
    let claim = silence(case, Path::Public)?;
    require(way_out(case)?.is_none())?;
    let nat = if case.lane.worked.is_some_and(|(_, path)| path == Path::Public) {
        "There was a way out, so first check the NAT gateway or firewall of this zone and the \
         subnet's default route."
    } else {
        "Or give the subnet a way out: a default route to a NAT gateway, with security groups, \
         network ACLs and NetworkPolicies that allow it."
    };
    let endpoint = create_endpoint(case);
    let no_endpoint = endpoint.is_none().then(|| {
        listing(
            "Use a proxy or a private name for ",
            case.host(),
            ", for which no VPC endpoint is known.",
        )
    });
    Ok(claim
        .evidence("No public address that the agent probes accepts a connection, gateway endpoints aside.")
        .more_evidence(worked_until(case))
        .more_evidence(still_open(case, Path::Private))
        .more_remedy(endpoint.or(no_endpoint))
        .remedy(nat)
        .more_remedy(case.target.unreachable_hint.clone()))
}

pub fn create_endpoint(case: &Case<'_>) -> Option<Sentence> {
    let service = case.target.vpc_endpoint_service.as_ref()?;
    Some(if case.target.has_gateway {
        listing(
            "Create a gateway endpoint for ",
            service,
            ", and add it to this subnet's route table.",
        )
    } else {
        listing(
            "Create a VPC endpoint for ",
            service,
            " with private DNS, or turn private DNS on if it exists.",
        )
    })
}

fn silence(case: &Case<'_>, path: Path) -> Ruling {
    let is_on_path = case.lane.path.state == path || (path == Path::Private && is_dual_stack(case));
    require(is_on_path && case.is_silent())?;
    let (address, failure) = case.furthest()?;
    let how = match &address.attempt().detail {
        Some(detail) if failure.reason == Reason::Unreachable => format!("fail ({detail})"),
        _ => "time out".into(),
    };
    let lacks_ipv6 = failure.reason == Reason::Unreachable
        && case.addresses().all(|address| address.ip.is_ipv6());
    let to_ipv6 = lacks_ipv6.then(|| {
        let after = ": first check that the pod has an IPv6 address and route.";
        listing("There are only IPv6 addresses for ", case.host(), after)
    });
    let to_sender = (failure.reason == Reason::Unreachable && !lacks_ipv6).then_some(
        "Security groups and network ACLs send no error, so first look for what does: a route, a \
         firewall on the node or on the way, or a Service with no endpoints.",
    );
    Ok(Claim::failed().more_remedy(to_ipv6).more_remedy(to_sender).evidence(listing(
        "DNS works and gives ".to_owned() + &path.to_string() + " addresses for ",
        host_at(case.host(), case.addresses()),
        format!(", and connections to port {} {how}.", case.target.endpoint.port),
    )))
}

/// A VPC's IPv6 addresses are global ones, so its dual-stack endpoints have a mixed path.
fn is_dual_stack(case: &Case<'_>) -> bool {
    let mut ipv4 = case.addresses().map(|address| address.ip).filter(IpAddr::is_ipv4);
    case.lane.path.state == Path::Mixed && ipv4.all(|ip| case.plan.is_private(ip))
}

/// A host that is reached over the internet, and whether only by IPv6.
fn way_out<'a>(case: &Case<'a>) -> Result<Option<(&'a str, bool)>, Miss> {
    let public = case.scene.open_by(Path::Public);
    let public = public.filter(|(entry, _)| !case.scene.roster.target(entry).has_gateway);
    let found = witness_among_all(case, public.map(|(entry, lane)| (&entry.lane, lane)))?;
    Ok(found.map(|(key, lane)| {
        let mut open = lane.pass.addresses().iter().filter(|address| address.latest.opened);
        (&*key.endpoint.host, open.all(|address| address.ip.is_ipv6()))
    }))
}

fn still_open(case: &Case<'_>, path: Path) -> Option<Sentence> {
    let (entry, _) = case.scene.open_by(path).find(|(entry, lane)| {
        let is_on_node = case.scene.roster.target(entry).identity.is_some();
        !is_on_node && lane.pass.started >= case.lane.road.since
    })?;
    Some(listing("Inside the VPC, connections open to ", &entry.lane.endpoint.host, "."))
}

fn worked_until(case: &Case<'_>) -> Option<Sentence> {
    let (at, _) = case.lane.worked?;
    Some(listing(
        "It worked earlier: ",
        format!("{} until {}", case.target.name, words::time(at)),
        ".",
    ))
}
