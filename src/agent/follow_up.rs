//! Carrying out what diagnosis wants to know.

use std::net::IpAddr;
use std::path::PathBuf;

use futures_util::future::join_all;

use super::budget::{Cost, Traffic};
use super::pass::DnsState;
use super::roster::LaneKey;
use super::store::Seen;
use crate::dns::{Lookup, Outcome, Resolver, Retries};
use crate::probe::survey::{Question, Role, Surveyor};
use crate::probe::{Attempt, Prober, hellos, identity};
use crate::report::Reason;

/// The details of a follow-up. Its lane gives the resolver and the endpoint, and pays.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inquiry {
    Survey(DnsState, Vec<Question>),
    Parents(Vec<String>),
    Replicas { cluster_name: String },
    Hellos { address: IpAddr, other_name: Option<String> },
    Role { address: IpAddr, role_arn: String, token_file: PathBuf },
    Metadata { address: IpAddr },
}

impl Inquiry {
    /// `None` for an identity check, which is part of the healthy plan.
    pub fn traffic(&self) -> Option<Traffic> {
        match self {
            Self::Survey(..) | Self::Parents(_) | Self::Replicas { .. } => Some(Traffic::Query),
            Self::Hellos { .. } => Some(Traffic::Handshake),
            Self::Role { .. } | Self::Metadata { .. } => None,
        }
    }
}

/// It sees nothing if the agent's own limits got in the way.
pub async fn inquire(
    prober: &impl Prober,
    lane: &LaneKey,
    resolver: &Resolver,
    inquiry: Inquiry,
) -> (Option<Seen>, Cost) {
    let surveyor = Surveyor::new(prober, resolver);
    let endpoint = lane.endpoint.clone();
    let mut cost = Cost::default();
    let seen = match inquiry {
        Inquiry::Survey(state, mut questions) => {
            for question in questions.iter_mut().filter(|it| it.role == Role::Uncached) {
                question.name = format!("egress-probe-{:08x}.{}", fastrand::u32(..), question.name);
            }
            let asked = surveyor.survey(&questions).await;
            let is_whole = asked.iter().all(|asked| asked.outcome != Outcome::Local);
            is_whole.then_some(Seen::Survey(state, asked))
        }
        Inquiry::Parents(names) => {
            let lookups =
                names.iter().map(|name| prober.lookup(resolver, name, Retries::AsConfigured));
            let lookups = join_all(lookups).await;
            cost.queries = lookups.iter().map(|lookup| lookup.queries.len() as f64).sum();
            parents(lookups)
        }
        Inquiry::Replicas { cluster_name } => {
            Some(Seen::Replicas(surveyor.replicas(&cluster_name).await))
        }
        Inquiry::Hellos { address, other_name } => {
            let hellos = hellos::experiment(prober, address, &endpoint, other_name).await;
            cost.connections = hellos.attempts().count() as f64;
            cost.handshakes = cost.connections;
            let is_whole = !hellos.attempts().any(Attempt::is_local);
            is_whole.then(|| Seen::Hellos(Box::new(hellos)))
        }
        Inquiry::Role { address, role_arn, token_file } => {
            let call = identity::assume_role(prober, address, endpoint, &role_arn, &token_file);
            Some(Seen::Role(Box::new(call.await)))
        }
        Inquiry::Metadata { address } => {
            Some(Seen::Metadata(Box::new(identity::ask_metadata(prober, address, endpoint).await)))
        }
    };
    cost.queries += surveyor.sends() as f64;
    (seen, cost)
}

fn parents(lookups: Vec<Lookup>) -> Option<Seen> {
    let mut resolved = Vec::new();
    for lookup in lookups {
        match lookup.result {
            Ok(answer) => resolved.push((answer.name, answer.addresses)),
            Err(failure) if failure.reason == Reason::Local => return None,
            Err(_) => {}
        }
    }
    Some(Seen::Parents(resolved))
}
