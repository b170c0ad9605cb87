//! All the observations of one diagnosis, and what its rules ask to have probed.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use tokio::time::Instant;

use super::survey::Outages;
use crate::agent::follow_up::Inquiry;
use crate::agent::roster::{Entry, LaneKey, Roster};
use crate::agent::schedule::Depth;
use crate::agent::store::{Lane, Store, Topic};
use crate::report::Path;

#[derive(Debug, Default, PartialEq)]
pub struct Wants {
    /// Passes that should not wait for the schedule.
    pub passes: BTreeMap<LaneKey, Depth>,
    /// Each with the lane that it is made through.
    pub follow_ups: BTreeMap<Topic, (LaneKey, Inquiry)>,
}

pub type Probed<'a> = (&'a Entry, &'a Lane);

/// Its lists are made once and on demand, so that a diagnosis grows in step with the targets.
pub struct Scene<'a> {
    pub roster: &'a Roster,
    pub store: &'a Store,
    pub now: Instant,
    wants: RefCell<Wants>,
    probed: OnceCell<Vec<Probed<'a>>>,
    open: OnceCell<Vec<Probed<'a>>>,
    outages: OnceCell<Outages<'a>>,
}

impl<'a> Scene<'a> {
    pub fn new(roster: &'a Roster, store: &'a Store, now: Instant) -> Self {
        Self {
            roster,
            store,
            now,
            wants: RefCell::default(),
            probed: OnceCell::new(),
            open: OnceCell::new(),
            outages: OnceCell::new(),
        }
    }

    pub fn take_wants(&self) -> Wants {
        self.wants.take()
    }

    pub fn want_pass(&self, lane: &LaneKey, depth: Depth) {
        let mut wants = self.wants.borrow_mut();
        let wanted = wants.passes.entry(lane.clone()).or_default();
        *wanted = depth.max(*wanted);
    }

    pub fn want(&self, topic: Topic, lane: &LaneKey, inquiry: impl FnOnce() -> Inquiry) {
        if !self.wants.borrow().follow_ups.contains_key(&topic) {
            let inquiry = inquiry();
            self.wants.borrow_mut().follow_ups.insert(topic, (lane.clone(), inquiry));
        }
    }

    /// In the plan's order.
    pub fn probed(&self) -> &[Probed<'a>] {
        self.probed.get_or_init(|| {
            let entries = self.roster.entries.iter();
            entries.filter_map(|entry| Some((entry, self.store.lanes.get(&entry.lane)?))).collect()
        })
    }

    /// Those with an address that accepts connections.
    pub fn open(&self) -> &[Probed<'a>] {
        self.open.get_or_init(|| {
            self.probed().iter().copied().filter(|(_, lane)| lane.road.state.is_open).collect()
        })
    }

    pub fn open_by(&self, path: Path) -> impl Iterator<Item = Probed<'a>> {
        self.open().iter().copied().filter(move |(_, lane)| lane.road.state.path == path)
    }

    /// Whether some target has yet to finish its first probe.
    pub fn is_starting(&self) -> bool {
        let usable = self.roster.policies.iter().filter(|policy| policy.resolver.is_ok()).count();
        self.probed().len() < usable * self.roster.plan.targets.len()
    }

    pub fn outages(&self) -> &Outages<'a> {
        self.outages.get_or_init(|| Outages::of(self))
    }
}
