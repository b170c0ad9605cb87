//! One result under examination: its lane, and the questions that rules ask of it.

use std::time::Duration;

use tokio::time::Instant;

use super::claim::Miss;
use super::scene::{Probed, Scene};
use crate::agent::follow_up::Inquiry;
use crate::agent::pass::{Address, Pass};
use crate::agent::roster::Entry;
use crate::agent::schedule::Depth;
use crate::agent::store::{FollowUp, Lane, Topic};
use crate::dns::{Lookup, Policy, Resolver};
use crate::plan::{Plan, Target};
use crate::probe::Failure;
use crate::report::Status;

/// How long a follow-up stands for a fault that does not change.
pub const REFRESH: Duration = Duration::from_mins(5);
/// One that explained nothing is repeated after this, then at doubling gaps.
const FIRST_RETRY: Duration = Duration::from_secs(30);

pub struct Case<'a> {
    pub scene: &'a Scene<'a>,
    pub plan: &'a Plan,
    pub entry: &'a Entry,
    pub target: &'a Target,
    pub policy: &'a Policy,
    pub resolver: &'a Resolver,
    pub lane: &'a Lane,
    pub pass: &'a Pass,
    pub lookup: &'a Lookup,
}

impl<'a> Case<'a> {
    pub fn open(scene: &'a Scene<'a>, entry: &'a Entry) -> Option<Self> {
        let policy = scene.roster.policy(entry);
        let lane = scene.store.lanes.get(&entry.lane)?;
        Some(Self {
            scene,
            plan: &scene.roster.plan,
            entry,
            target: scene.roster.target(entry),
            policy,
            resolver: policy.resolver.as_ref().ok()?,
            lane,
            pass: &lane.pass,
            lookup: &lane.pass.dns.lookup,
        })
    }

    pub fn host(&self) -> &'a str {
        self.target.endpoint.host.trim_end_matches('.')
    }

    /// The name that the client resolves: the proxy's, if it has one.
    pub fn looked_up_name(&self) -> &'a str {
        self.target.endpoint.first_hop().0.trim_end_matches('.')
    }

    /// Without those that the agent's own limits kept it from trying.
    pub fn addresses(&self) -> impl Iterator<Item = &'a Address> + Clone + use<'a> {
        self.pass.addresses().iter().filter(|address| !address.attempt().is_local())
    }

    /// If no address works, the one that got furthest and how it failed.
    pub fn furthest(&self) -> Result<(&'a Address, Failure), Miss> {
        let failure = self.lane.transport.state.ok_or(Miss::No)?;
        let address = self.addresses().find(|address| address.failure() == Some(failure));
        Ok((address.ok_or(Miss::No)?, failure))
    }

    pub fn is_silent(&self) -> bool {
        self.lane.transport.state.is_some() && self.addresses().all(Address::is_silent)
    }

    /// The status that trouble in the lookup gives.
    pub fn dns_status(&self) -> Status {
        if self.lookup.result.is_ok() { Status::Degraded } else { Status::Failed }
    }

    /// The same target under the other policies.
    pub fn siblings(&self) -> impl Iterator<Item = Probed<'a>> + use<'a> {
        let scene = self.scene;
        let siblings = scene.roster.siblings(self.entry);
        siblings.filter_map(|entry| Some((entry, scene.store.lanes.get(&entry.lane)?)))
    }

    pub fn probe_again(&self, depth: Depth) {
        self.scene.want_pass(&self.entry.lane, depth);
    }

    pub fn want(&self, topic: Topic, inquiry: impl FnOnce() -> Inquiry) {
        self.scene.want(topic, &self.entry.lane, inquiry);
    }

    /// The topic's follow-up, unless it is older than the fault.
    pub fn follow_up(&self, topic: &Topic, fault_began: Instant) -> Option<&'a FollowUp> {
        self.scene.store.follow_ups.get(topic).filter(|found| found.started >= fault_began)
    }

    pub fn age(&self, follow_up: &FollowUp) -> Duration {
        self.scene.now.saturating_duration_since(follow_up.started)
    }

    pub fn is_due_again(&self, follow_up: &FollowUp, fault_began: Instant, explains: bool) -> bool {
        let backoff = follow_up.started.saturating_duration_since(fault_began);
        self.age(follow_up) >= if explains { REFRESH } else { backoff.clamp(FIRST_RETRY, REFRESH) }
    }
}
