//! The plan's targets crossed with its policies.

use std::collections::HashMap;
use std::sync::Arc;

use crate::dns::{Policy, Resolver};
use crate::plan::{Endpoint, Plan, Target};

pub struct Roster {
    pub plan: Plan,
    pub policies: Vec<Policy>,
    /// Whether the API server can be asked about cluster DNS.
    pub has_api: bool,
    /// One for each result, a target's policies together.
    pub entries: Vec<Entry>,
    by_lane: HashMap<LaneKey, Vec<usize>>,
}

pub struct Entry {
    pub target: usize,
    pub policy: usize,
    pub lane: LaneKey,
    /// For a global name, the regional one. It is probed on demand if it is no target.
    pub regional: Option<LaneKey>,
}

/// A lane is one endpoint under one policy. Targets with the same endpoint share it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LaneKey {
    pub policy: Arc<str>,
    pub endpoint: Arc<Endpoint>,
}

impl Roster {
    pub fn new(plan: Plan, policies: Vec<Policy>, has_api: bool) -> Self {
        let names: Vec<Arc<str>> = policies.iter().map(|policy| (*policy.name).into()).collect();
        let mut entries = Vec::with_capacity(plan.targets.len() * policies.len());
        for (index, target) in plan.targets.iter().enumerate() {
            let endpoint = Arc::new(target.endpoint.clone());
            let regional = target.regional.clone().map(Arc::new);
            entries.extend(names.iter().enumerate().map(|(policy, name)| {
                let lane = |endpoint| LaneKey { policy: name.clone(), endpoint };
                Entry {
                    target: index,
                    policy,
                    lane: lane(endpoint.clone()),
                    regional: regional.clone().map(lane),
                }
            }));
        }
        let mut by_lane: HashMap<LaneKey, Vec<usize>> = HashMap::new();
        for (index, entry) in entries.iter().enumerate() {
            by_lane.entry(entry.lane.clone()).or_default().push(index);
            if let Some(regional) = &entry.regional {
                by_lane.entry(regional.clone()).or_default();
            }
        }
        Self { plan, policies, has_api, entries, by_lane }
    }

    /// Whether the lane is in the plan, if only as evidence, and can be probed.
    pub fn has(&self, lane: &LaneKey) -> bool {
        self.by_lane.contains_key(lane) && self.resolver(&lane.policy).is_some()
    }

    /// The indexes of the entries that a lane serves. None for a lane probed only as evidence.
    pub fn entries_of(&self, lane: &LaneKey) -> &[usize] {
        self.by_lane.get(lane).map_or(&[], Vec::as_slice)
    }

    /// The target's and the policy's, which identify a result across reloads.
    pub fn names(&self, entry: &Entry) -> (&str, &str) {
        (&self.target(entry).name, &self.policy(entry).name)
    }

    /// For each entry, its index in an earlier roster.
    pub fn places_in(&self, old: &Self) -> Vec<Option<usize>> {
        let places: HashMap<_, _> = old.entries.iter().map(|it| old.names(it)).zip(0..).collect();
        self.entries.iter().map(|entry| places.get(&self.names(entry)).copied()).collect()
    }

    pub fn target(&self, entry: &Entry) -> &Target {
        &self.plan.targets[entry.target]
    }

    pub fn policy(&self, entry: &Entry) -> &Policy {
        &self.policies[entry.policy]
    }

    pub fn resolver(&self, policy: &str) -> Option<&Resolver> {
        self.policies.iter().find(|it| it.name == policy)?.resolver.as_ref().ok()
    }

    /// Whether a probe under this policy would see the same in both.
    pub fn probes_like(&self, other: &Self, policy: &str) -> bool {
        self.resolver(policy) == other.resolver(policy)
            && self.plan.extra_roots == other.plan.extra_roots
            && self.plan.vpc_cidrs == other.plan.vpc_cidrs
    }

    /// The same target under the other policies.
    pub fn siblings<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Entry> {
        let all = self.entries.iter().skip(entry.target * self.policies.len());
        all.take(self.policies.len()).filter(|other| other.policy != entry.policy)
    }
}
