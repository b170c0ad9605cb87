//! Verdicts and observations, put together as the report.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::Timestamp;

use super::Verdict;
use super::claim::Claim;
use super::rules::own_faults;
use crate::agent::Node;
use crate::agent::pass::Address;
use crate::agent::roster::{Entry, Roster};
use crate::agent::store::Store;
use crate::cause::Cause;
use crate::dns::Policy;
use crate::report::{AddressResult, Finding, PolicyReport, Report, Status, TargetResult, VERSION};

pub fn report(
    roster: &Roster,
    store: &Store,
    verdicts: &[Verdict],
    node: &Node,
    now: Timestamp,
) -> Report {
    let plan = &roster.plan;
    let judged = roster.entries.iter().zip(verdicts);
    let mut results: Vec<TargetResult> =
        judged.map(|(entry, verdict)| result(roster, store, entry, verdict)).collect();
    for target in &plan.awaiting_region {
        results.extend(roster.policies.iter().map(|policy| TargetResult {
            target: target.name.clone(),
            dns_policy: policy.name.clone(),
            required: target.required,
            cause: Some(Cause::AgentFault),
            ..TargetResult::default()
        }));
    }
    let no_region = own_faults::no_region();
    let claims = verdicts.iter().map(|verdict| verdict.claim.as_ref());
    Report {
        version: VERSION,
        generated_at: to_the_second(now),
        node: node.name.clone(),
        zone: node.zone.clone().unwrap_or_else(|| "unknown".into()),
        region: plan.region.clone(),
        network: plan.network,
        zone_id: node.zone_id.clone(),
        node_pool: node.node_pool.clone(),
        vpc_cidrs: plan.vpc_cidrs.clone(),
        policies: roster.policies.iter().map(policy).collect(),
        findings: findings(&results, claims.chain(std::iter::repeat(Some(&no_region)))),
        results,
        warnings: plan.warnings.clone(),
    }
}

fn to_the_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

fn policy(policy: &Policy) -> PolicyReport {
    let conf = policy.resolver.as_ref().map(|resolver| resolver.conf().clone()).unwrap_or_default();
    PolicyReport {
        name: policy.name.clone(),
        derived: policy.derived,
        nameservers: conf.nameservers,
        search: conf.search,
        options: conf.options,
    }
}

fn result(roster: &Roster, store: &Store, entry: &Entry, verdict: &Verdict) -> TargetResult {
    let target = roster.target(entry);
    let unprobed = TargetResult {
        target: target.name.clone(),
        service: target.service.clone(),
        scope: target.scope,
        host: target.endpoint.host.clone(),
        port: target.endpoint.port,
        protocol: target.endpoint.protocol,
        server_name: target.endpoint.server_name.clone(),
        dns_policy: roster.policy(entry).name.clone(),
        required: target.required,
        expect: target.expect,
        status: verdict.status,
        cause: verdict.cause,
        phase: verdict.symptom.map(|symptom| symptom.phase),
        reason: verdict.symptom.map(|symptom| symptom.reason),
        ..TargetResult::default()
    };
    let Some(lane) = store.lanes.get(&entry.lane) else { return unprobed };
    let walk = &lane.pass.dns.walk;
    TargetResult {
        path: lane.pass.path(),
        observed_at: Some(to_the_second(lane.observed_at)),
        since: Some(to_the_second(lane.since)),
        dns_seconds: Some(walk.seconds),
        queries: walk.queries.clone(),
        addresses: lane.pass.addresses().iter().map(address).collect(),
        ..unprobed
    }
}

fn address(address: &Address) -> AddressResult {
    let attempt = address.attempt();
    let failure = attempt.failure.or(address.lost);
    AddressResult {
        address: address.ip,
        status: match attempt.failure {
            Some(_) if attempt.is_local() => Status::Unknown,
            Some(_) => Status::Failed,
            None if address.is_lossy() => Status::Degraded,
            None => Status::Ok,
        },
        phase: failure.map(|failure| failure.phase),
        reason: failure.map(|failure| failure.reason),
        timings: attempt.timings,
        http_status: attempt.reply.as_ref().map(|reply| reply.status),
    }
}

fn findings<'a>(
    results: &[TargetResult],
    claims: impl Iterator<Item = Option<&'a Claim>>,
) -> Vec<Finding> {
    let mut places = HashMap::new();
    let mut groups: Vec<(Finding, Vec<&Claim>)> = Vec::new();
    for (result, claim) in results.iter().zip(claims) {
        let (Some(cause), Some(claim)) = (result.cause, claim) else { continue };
        // Without a cause, nothing says that a failure and a delay are one fault.
        let apart = (cause == Cause::Undiagnosed).then_some(result.status);
        let place = *places.entry((cause, apart, &claim.group)).or_insert(groups.len());
        if place == groups.len() {
            let finding = Finding {
                cause,
                status: result.status,
                required: false,
                targets: Vec::new(),
                dns_policies: Vec::new(),
                evidence: String::new(),
                remedy: String::new(),
            };
            groups.push((finding, Vec::new()));
        }
        let (finding, claims) = &mut groups[place];
        claims.push(claim);
        (finding.status, finding.required) =
            (finding.status, finding.required).max((result.status, result.required));
        // A target's results are next to each other.
        if finding.targets.last() != Some(&result.target) {
            finding.targets.push(result.target.clone());
        }
        if !finding.dns_policies.contains(&result.dns_policy) {
            finding.dns_policies.push(result.dns_policy.clone());
        }
    }
    let worded = groups.into_iter().map(|(finding, claims)| {
        let (evidence, remedy) = Claim::merge(&claims);
        Finding { evidence, remedy, ..finding }
    });
    let mut findings: Vec<Finding> = worded.collect();
    findings.sort_by_key(|finding| (Reverse(finding.status), !finding.required, finding.cause));
    findings
}
