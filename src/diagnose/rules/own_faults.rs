//! When the agent cannot tell, for reasons of its own.

use super::identity;
use crate::agent::pass::{Address, DnsState};
use crate::diagnose::case::Case;
use crate::diagnose::claim::{Claim, Miss, Ruling};
use crate::diagnose::words;
use crate::dns::{Outcome, Policy, is_stub};
use crate::plan::Network;
use crate::report::Status;

pub fn agent_fault(case: &Case<'_>) -> Ruling {
    let silence = case.scene.now.saturating_duration_since(case.lane.recorded);
    // With long time-outs and short intervals, one honest probe can outlast three deep intervals.
    let longest_gap = case.plan.interval + 3 * case.plan.dns.timeout + 10 * case.plan.timeout;
    if silence > longest_gap.max(3 * case.plan.deep_interval) {
        return Ok(fault("stale", "No probe has finished for three deep intervals.")
            .remedy("Check whether the agent is starved of CPU or was suspended."));
    }
    let mut attempts = case.pass.addresses().iter().map(Address::attempt);
    let local = attempts.find(|attempt| attempt.is_local()).filter(|_| !case.pass.works());
    if local.is_some() || case.lane.dns.state == DnsState::Local {
        let detail = local.and_then(|attempt| attempt.detail.as_ref());
        return Ok(fault(
            "limits",
            "The agent cannot open a socket, which says nothing of the network.",
        )
        .more_evidence(detail.map(|detail| format!("The system says: {detail}.")))
        .remedy("Raise the agent's limit on open files or its memory, or give it fewer targets."));
    }
    if asks_the_nodes_stub(case) {
        let stub = words::nameservers(case);
        let evidence = format!(
            "The node's resolv.conf names only a loopback stub ({stub}) that a pod cannot reach."
        );
        return Ok(fault("stub", evidence).remedy(
            "Point the kubelet's resolvConf at the file with the real nameservers (with \
             systemd-resolved, /run/systemd/resolve/resolv.conf), and recreate the pods.",
        ));
    }
    match identity::obstacle(case) {
        Some(obstacle) => Ok(fault("irsa", format!("The IRSA check cannot be made: {obstacle}."))
            .remedy(
                "Annotate the service account with eks.amazonaws.com/role-arn and recreate the \
                 pod, so that the token is injected, and use an https URL for STS. Or turn \
                 identity.irsa off.",
            )),
        None => Err(Miss::No),
    }
}

/// The agent's own file may rightly name a resolver on loopback, so only a closed port shows this.
fn asks_the_nodes_stub(case: &Case<'_>) -> bool {
    let is_remote = |policy: &Policy| {
        let mut servers = policy.resolver.iter().flat_map(|it| &it.conf().nameservers);
        policy.derived && servers.any(|server| !server.ip().is_loopback())
    };
    case.lane.dns.state.went_wrong()
        && case.plan.network == Network::Pod
        && case.policy.cluster_domain.is_none()
        && case
            .lookup
            .queries
            .iter()
            .all(|it| it.outcome == Outcome::Unreachable && is_stub(it.server))
        && case.scene.roster.policies.iter().any(is_remote)
}

pub fn unusable_policy(why: &str) -> Claim {
    fault(why, format!("This policy cannot be probed: {why}.")).remedy(
        "Mend the agent's set-up as the evidence says, or take the policy out of dns.policies.",
    )
}

pub fn no_region() -> Claim {
    fault("region", "The agent does not know its region, so these targets have no host name.")
        .remedy(
            "Set `region` in the config or AWS_REGION, or let the agent read its Node's \
         topology.kubernetes.io/region label.",
        )
}

fn fault(group: &str, evidence: impl Into<String>) -> Claim {
    Claim::new(Status::Unknown).group(group).evidence(evidence.into())
}
