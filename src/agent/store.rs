//! The observations that diagnosis reads. Its size follows from the plan, not from time.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::time::Instant;

use super::pass::{Address, DnsState, Pass, is_plain_loss};
use super::roster::LaneKey;
use crate::plan::{Endpoint, IdentityCheck};
use crate::probe::Failure;
use crate::probe::hellos::Hellos;
use crate::probe::identity::{MetadataCalls, RoleCall};
use crate::probe::survey::{Asked, Replicas};
use crate::report::Path;

#[derive(Clone, Default)]
pub struct Store {
    pub lanes: HashMap<LaneKey, Lane>,
    pub follow_ups: HashMap<Topic, FollowUp>,
}

/// What a follow-up is about. The store keeps the latest of each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    Survey(LaneKey),
    Parents(LaneKey),
    /// Of a policy.
    Replicas(Arc<str>),
    /// Of an endpoint's private addresses, or of its others.
    Hellos(Arc<Endpoint>, bool),
    Identity(IdentityCheck),
}

#[derive(Clone, Debug)]
pub struct FollowUp {
    pub started: Instant,
    pub seen: Seen,
}

#[derive(Clone, Debug)]
pub enum Seen {
    /// With the state of the lookup that called for it.
    Survey(DnsState, Vec<Asked>),
    /// The parent names that resolve, the nearest first.
    Parents(Vec<(String, Vec<IpAddr>)>),
    Replicas(Result<Replicas, String>),
    Hellos(Box<Hellos>),
    Role(Box<RoleCall>),
    Metadata(Box<MetadataCalls>),
}

#[derive(Clone, Debug)]
pub struct Lane {
    pub pass: Arc<Pass>,
    pub recorded: Instant,
    pub observed_at: Timestamp,
    pub since: Timestamp,
    pub dns: Streak<DnsState>,
    pub path: Streak<Path>,
    pub road: Streak<Road>,
    /// The failure of the address that got furthest, if none works.
    pub transport: Streak<Option<Failure>>,
    /// When the last lookup that got a reply began.
    pub replied: Option<Instant>,
    /// When it last worked, and by which path.
    pub worked: Option<(Timestamp, Path)>,
    pub lookups: History,
    pub connections: History,
    symptoms: Symptoms,
}

/// What tells loss from the end of an outage, in one half of a lane's passes.
#[derive(Clone, Copy, Debug, Default)]
pub struct History {
    /// The latest pass shows more than loss.
    pub is_faulty: bool,
    /// When the last such fault was found to be gone.
    pub healed: Option<Instant>,
    /// When the last two passes that showed mere loss began, the latest first.
    pub losses: [Option<Instant>; 2],
}

impl History {
    fn after(mut self, is_faulty: bool, loss: Option<Instant>, now: Instant) -> Self {
        if self.is_faulty && !is_faulty {
            self.healed = Some(now);
        }
        if loss > self.losses[0] {
            self.losses = [loss, self.losses[0]];
        }
        Self { is_faulty, ..self }
    }
}

/// A state, and when the first pass that saw it began.
#[derive(Clone, Copy, Debug)]
pub struct Streak<T> {
    pub state: T,
    pub since: Instant,
    pub before: Option<T>,
}

impl<T: Copy + PartialEq> Streak<T> {
    fn after(previous: Option<Self>, state: T, started: Instant) -> Self {
        previous.filter(|previous| previous.state == state).unwrap_or(Self {
            state,
            since: started,
            before: previous.map(|previous| previous.state),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Road {
    pub path: Path,
    /// Some address accepts connections.
    pub is_open: bool,
}

/// Without addresses, because those of a healthy name rotate.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Symptoms {
    dns: DnsState,
    path: Path,
    failures: BTreeSet<Option<Failure>>,
    is_lossy: bool,
}

impl Store {
    /// Returns whether the symptoms changed. `now` is on both clocks.
    pub fn record(&mut self, key: &LaneKey, pass: Pass, now: (Instant, Timestamp)) -> bool {
        let (recorded, observed_at) = now;
        let old = self.lanes.get(key);
        let addresses = pass.addresses();
        let symptoms = Symptoms {
            dns: DnsState::of(&pass.dns.lookup, key.endpoint.first_hop().0),
            path: pass.path(),
            failures: addresses.iter().map(Address::failure).collect(),
            is_lossy: addresses.iter().any(Address::is_lossy),
        };
        let road = Road { path: pass.path(), is_open: addresses.iter().any(|it| it.latest.opened) };
        let unchanged = old.filter(|old| old.symptoms == symptoms);
        let changed = old.is_some() && unchanged.is_none();

        let replied = symptoms.dns.got_reply().then_some(pass.dns.looked_up);
        let began = observed_at.checked_sub(recorded - pass.started).unwrap_or(observed_at);
        let lookup_loss = is_plain_loss(&pass.dns.lookup).then_some(pass.dns.looked_up);
        let lane = Lane {
            lookups: old.map_or_else(History::default, |old| old.lookups).after(
                symptoms.dns.went_wrong() && lookup_loss.is_none(),
                lookup_loss,
                recorded,
            ),
            connections: old.map_or_else(History::default, |old| old.connections).after(
                !addresses.iter().all(Address::works),
                symptoms.is_lossy.then_some(pass.started),
                recorded,
            ),
            recorded,
            observed_at,
            since: unchanged.map_or(began, |old| old.since),
            dns: Streak::after(old.map(|old| old.dns), symptoms.dns, pass.started),
            path: Streak::after(old.map(|old| old.path), road.path, pass.started),
            road: Streak::after(old.map(|old| old.road), road, pass.started),
            transport: Streak::after(
                old.map(|old| old.transport),
                pass.furthest_failure(),
                pass.started,
            ),
            replied: replied.or(old.and_then(|old| old.replied)),
            worked: if pass.works() {
                Some((observed_at, pass.path()))
            } else {
                old.and_then(|old| old.worked)
            },
            symptoms,
            pass: Arc::new(pass),
        };
        self.lanes.insert(key.clone(), lane);
        changed
    }
}
