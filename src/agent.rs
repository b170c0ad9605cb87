//! The agent: what is probed when, at what cost, and what is kept of it.

mod budget;
mod engine;
pub mod follow_up;
mod handle;
mod once;
pub mod pass;
mod reach;
pub mod reload;
mod resolve;
pub mod roster;
pub mod round;
mod runner;
pub mod schedule;
pub mod settings;
pub mod store;
pub mod surroundings;

pub use self::budget::Traffic;
pub use self::handle::Handle;
use self::roster::Roster;
use crate::cluster::Api;
use crate::dns::Policy;
use crate::plan::Plan;
use crate::probe::Sockets;
use crate::report::Report;
use crate::wire::Wire;

#[derive(Clone)]
pub struct Setup {
    pub plan: Plan,
    pub policies: Vec<Policy>,
    pub node: Node,
    pub wire: Wire,
    pub api: Option<Api>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: String,
    pub zone: Option<String>,
    pub zone_id: Option<String>,
    pub node_pool: Option<String>,
}

/// A set-up with the prober that carries it out.
struct Assignment<P> {
    roster: Roster,
    prober: P,
    node: Node,
    api: Option<Api>,
}

impl From<Setup> for Assignment<Sockets> {
    fn from(Setup { plan, policies, node, wire, api }: Setup) -> Self {
        let prober = Sockets::new(&plan, wire, api.clone());
        Self { roster: Roster::new(plan, policies, api.is_some()), prober, node, api }
    }
}

/// Probes everything once and follows it up. `progress` gets how many probes are done, and of how many.
pub async fn check(setup: Setup, progress: impl FnMut(usize, usize)) -> Report {
    once::check(setup.into(), progress).await
}

/// Probes until the last handle is dropped.
pub fn start(setup: Setup) -> Handle {
    runner::start(setup.into())
}

#[cfg(test)]
mod tests;
