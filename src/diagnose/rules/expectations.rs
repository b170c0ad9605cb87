//! Targets that work, and not as they should.

use super::egress::create_endpoint;
use crate::diagnose::case::Case;
use crate::diagnose::claim::{Claim, Miss, Ruling, listing, require};
use crate::diagnose::words::host_at;
use crate::plan::Expect;
use crate::report::Path;

/// What Signature Version 4 tolerates.
const MOST_SKEW_SECONDS: u64 = 300;

pub fn unexpectedly_reachable(case: &Case<'_>) -> Ruling {
    require(case.target.expect == Expect::Blocked && case.pass.works())?;
    let open = host_at(case.host(), case.addresses().filter(|address| address.works()));
    Ok(Claim::failed()
        .evidence(listing("The agent reaches ", open, ", against `expect: blocked`."))
        .remedy(
            "Restore the rule that should block it: a route, security group, NetworkPolicy, \
             firewall or proxy rule. If the way is meant to be open, remove `expect`.",
        ))
}

pub fn clock_skew(case: &Case<'_>) -> Ruling {
    require(case.pass.works())?;
    let replies = case.pass.reach.exchanges.iter().filter_map(|attempt| attempt.reply.as_ref());
    let ahead =
        replies.filter_map(|reply| reply.clock_ahead_seconds).min_by_key(|it| it.unsigned_abs());
    let ahead = ahead.filter(|ahead| ahead.unsigned_abs() > MOST_SKEW_SECONDS).ok_or(Miss::No)?;
    let direction = if ahead > 0 { "ahead of" } else { "behind" };
    let item = format!("{} (by {} s)", case.host(), ahead.unsigned_abs());
    Ok(Claim::degraded()
        .group(direction)
        .evidence(listing(format!("The node's clock is {direction} the Date from "), item, "."))
        .remedy(
            "AWS refuses signatures that are five minutes off. Check that chronyd runs on the \
             node and reaches the Amazon Time Sync Service, 169.254.169.123.",
        ))
}

pub fn unexpected_path(case: &Case<'_>) -> Ruling {
    require(case.pass.works())?;
    let place = || host_at(case.host(), case.addresses());
    let claim = Claim::degraded();
    match (case.target.expect, case.lane.path.state) {
        (Expect::Private, Path::Proxy) => Ok(claim
            .group("proxy")
            .evidence(listing("The proxy carries ", case.host(), ", against `expect: private`."))
            .remedy(listing("Add ", case.host(), " to NO_PROXY."))),
        (Expect::Private, Path::Public | Path::Mixed) if !case.target.has_gateway => Ok(claim
            .group("public")
            .evidence(listing(
                "DNS gives public addresses for ",
                place(),
                ", against `expect: private`.",
            ))
            .more_remedy(create_endpoint(case))
            .remedy(
                "If the endpoint exists, turn on its private DNS and the VPC's enableDnsHostnames, \
                 or associate its private zone with this VPC. If these addresses are the VPC's \
                 own, list them in vpcCidrs.",
            )),
        (Expect::Public, Path::Private | Path::Mixed) => Ok(claim
            .group("private")
            .evidence(listing(
                "DNS gives private addresses for ",
                place(),
                ", against `expect: public`.",
            ))
            .remedy(
                "Look for a VPC endpoint with private DNS or a private hosted zone for the name. \
                 If it is meant, change `expect`.",
            )),
        _ => Err(Miss::No),
    }
}
