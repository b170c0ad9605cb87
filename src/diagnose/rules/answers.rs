//! DNS answers, and the answer is wrong.

use std::net::IpAddr;

use crate::agent::follow_up::Inquiry;
use crate::agent::pass::{DnsState, is_absolute};
use crate::agent::schedule::Depth;
use crate::agent::store::{Seen, Topic};
use crate::diagnose::case::Case;
use crate::diagnose::claim::{Claim, Miss, Ruling, listing, require};
use crate::diagnose::survey::survey;
use crate::diagnose::words;
use crate::dns::{Answer, Outcome};
use crate::plan::Expect;
use crate::probe::survey::Role;
use crate::report::{Path, Reason, Status};

const MOST_PARENTS: usize = 3;

pub fn search_domain_capture(case: &Case<'_>) -> Ruling {
    let own = case.pass.dns.absolute.as_ref().ok_or(Miss::No)?;
    let (Ok(captured), Ok(_)) = (&case.pass.dns.walk.result, &case.lookup.result) else {
        return Err(Miss::No);
    };
    // Other names may be meant to resolve under a suffix, and only a failure speaks against that.
    let is_aws = case.target.is_aws && case.target.endpoint.proxy.is_none();
    require(match &own.result {
        Ok(own) => is_another_server(captured, own) && (is_aws || !case.pass.works()),
        Err(failure) => is_aws && (failure.reason == Reason::Nxdomain || !case.pass.works()),
    })?;
    let host = case.looked_up_name();
    let suffix = words::name(&captured.name).strip_prefix(host).ok_or(Miss::No)?;
    let suffix = suffix.trim_start_matches('.');
    let answered = format!("{host} ({})", words::ips(captured.addresses.iter().copied()));
    let proper = own.result.as_ref().ok().map(|own| {
        let item = format!("{host} ({})", words::ips(own.addresses.iter().copied()));
        listing("Without the suffix, the addresses are others: ", item, ".")
    });
    Ok(Claim::failed()
        .group(suffix)
        .evidence(listing(
            format!("The search domain {suffix} answers in place of "),
            answered,
            ".",
        ))
        .more_evidence(proper)
        .remedy(format!(
            "Remove the wildcard record under {suffix}, or take that domain out of the search list."
        ))
        .remedy(words::skip_the_search_list()))
}

fn is_another_server(captured: &Answer, own: &Answer) -> bool {
    let same_alias = captured.aliases.last().is_some_and(|alias| own.aliases.last() == Some(alias));
    !same_alias && !captured.addresses.iter().any(|address| own.addresses.contains(address))
}

/// A walk that a broken suffix ends never gets to the absolute name, but the survey does.
fn does_not_exist(case: &Case<'_>) -> Result<(), Miss> {
    if case.lane.dns.state == DnsState::Negative(Reason::Nxdomain) {
        return Ok(());
    }
    let host = case.looked_up_name();
    // A short name may live under the very suffix that is broken.
    let stands_alone = host.matches('.').count() >= 2 && !is_cluster_name(case);
    require(stands_alone && case.lookup.result.is_err())?;
    let survey = survey(case)?;
    let reply = survey.reply(Role::Subject).filter(|asked| is_absolute(&asked.name, host));
    require(reply.is_some_and(|asked| asked.outcome == Outcome::Nxdomain))
}

pub fn private_zone_shadow(case: &Case<'_>) -> Ruling {
    does_not_exist(case)?;
    let names = parents(case);
    require(!names.is_empty())?;
    let (topic, since) = (Topic::Parents(case.entry.lane.clone()), case.lane.dns.since);
    let found = case.follow_up(&topic, since);
    if found.is_none_or(|found| case.is_due_again(found, since, true)) {
        case.want(topic, || Inquiry::Parents(names));
    }
    let Some(Seen::Parents(resolved)) = found.map(|found| &found.seen) else {
        return Err(Miss::NotYet(Status::Failed));
    };
    let is_private = |addresses: &[IpAddr]| addresses.iter().all(|&it| case.plan.is_private(it));
    let (parent, addresses) = resolved.iter().find(|(_, it)| is_private(it)).ok_or(Miss::No)?;
    let (host, parent) = (case.looked_up_name(), words::name(parent));
    Ok(Claim::failed()
        .group(parent)
        .evidence(listing("DNS answers NXDOMAIN for ", host, "."))
        .evidence(format!(
            "The parent name {parent} resolves to private addresses ({}), so a private zone \
             answers for every name beneath it.",
            words::ips(addresses.iter().copied()),
        ))
        .more_evidence(words::resolves_elsewhere(case))
        .remedy(listing(
            "Give the VPC a record, a more specific private zone or a Resolver rule for ",
            host,
            format!(". If {parent} is a VPC endpoint, turning off its private DNS also ends this."),
        ))
        .more_remedy(case.target.not_found_hint.clone()))
}

/// The nearest first. The cluster's names and AWS's own suffix belong to no private zone.
fn parents(case: &Case<'_>) -> Vec<String> {
    let host = case.looked_up_name();
    if is_cluster_name(case) {
        return Vec::new();
    }
    let names = host.match_indices('.').map(|(dot, _)| &host[dot + 1..]);
    let names = names.take_while(|name| name.contains('.') && *name != case.plan.aws_suffix);
    names.take(MOST_PARENTS).map(|name| format!("{name}.")).collect()
}

fn is_cluster_name(case: &Case<'_>) -> bool {
    let host = case.looked_up_name();
    let domains = case.scene.roster.policies.iter().filter_map(|it| it.cluster_domain.as_deref());
    domains
        .chain(["cluster.local", "svc"])
        .any(|domain| host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.')))
}

pub fn name_not_found(case: &Case<'_>) -> Ruling {
    does_not_exist(case)?;
    let is_direct = case.target.endpoint.proxy.is_none();
    let remedy = if is_cluster_name(case) && case.policy.cluster_domain.is_none() {
        "Only cluster DNS knows this name. Use `dnsPolicy: ClusterFirst`, or \
         ClusterFirstWithHostNet on the host network."
    } else if case.target.is_aws && is_direct {
        "Check the service, the region and any endpoint override. If the name resolves outside \
         the VPC, look for a private hosted zone or a DNS Firewall rule that covers it."
    } else {
        "Check the name's spelling, and that the zone which holds it is associated with this VPC \
         or forwarded to."
    };
    Ok(Claim::failed()
        .group(remedy)
        .evidence(listing("DNS answers NXDOMAIN, no such name, for ", case.looked_up_name(), "."))
        .more_evidence(words::resolves_elsewhere(case))
        .more_evidence(words::name_is_the_proxys(case))
        .more_remedy(case.target.not_found_hint.clone().filter(|_| is_direct))
        .remedy(remedy))
}

pub fn empty_answer(case: &Case<'_>) -> Ruling {
    require(case.lane.dns.state == DnsState::Negative(Reason::Nodata))?;
    Ok(Claim::failed()
        .evidence(listing("DNS knows ", case.looked_up_name(), ", and has no A or AAAA record."))
        .more_evidence(words::resolves_elsewhere(case))
        .more_evidence(words::name_is_the_proxys(case))
        .more_evidence(
            case.lane.worked.map(|(at, _)| format!("It worked until {}.", words::time(at))),
        )
        .remedy(
            "Resolve the name from outside the VPC. If it has addresses there, look for a private \
             hosted zone without the record or a DNS Firewall rule that answers NODATA. If not, \
             the record's owner must mend it: for an AWS name, see the AWS Health Dashboard.",
        ))
}

pub fn answers_differ(case: &Case<'_>) -> Ruling {
    require(case.lane.path.state == Path::Public)?;
    let works = case.pass.works();
    require(!works || !(case.target.has_gateway || case.target.expect == Expect::Public))?;
    // While a record changes, one policy's probe may be from before and the other's from after.
    let roster = case.scene.roster;
    let usable = roster.siblings(case.entry).filter(|entry| roster.policy(entry).resolver.is_ok());
    let mut is_in_doubt = usable.count() > case.siblings().count();
    // An answer under a search suffix is no second opinion on the name itself.
    let siblings = case.siblings().filter(|(_, lane)| lane.pass.dns.absolute.is_none());
    for (entry, lane) in siblings.filter(|(_, lane)| lane.path.state == Path::Private) {
        if lane.pass.started < case.lane.path.since {
            is_in_doubt = true;
            case.scene.want_pass(&entry.lane, Depth::Light);
        } else if lane.path.since > case.pass.started {
            case.probe_again(Depth::Light);
        } else {
            let public = words::host_at(case.host(), case.addresses());
            let private = words::host_at(case.host(), lane.pass.addresses());
            let effect = if works {
                "Traffic bypasses the VPC endpoint."
            } else {
                "The public ones do not work."
            };
            return Ok(Claim::new(if works { Status::Degraded } else { Status::Failed })
                .evidence(listing(
                    format!("{} gets public addresses for ", case.policy.name),
                    public,
                    ".",
                ))
                .evidence(listing(
                    format!("{} gets private ones: ", entry.lane.policy),
                    private,
                    ".",
                ))
                .evidence(effect)
                .remedy(format!(
                    "Make {} forward AWS names to the VPC's resolver, which alone knows the \
                     endpoints' private DNS. For CoreDNS, that is `forward` in the Corefile.",
                    words::nameservers(case),
                )));
        }
    }
    Err(if is_in_doubt && !works { Miss::NotYet(Status::Failed) } else { Miss::No })
}
