//! Starts passes and follow-ups within their budgets, and records what they bring back.
//! `run` and `check` differ only in when they call it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::budget::{Allowance, Budget, Cost, Shape, Traffic};
use super::follow_up::{Inquiry, inquire};
use super::pass::{Pass, Reach};
use super::reach::{Order, reach};
use super::resolve::resolve;
use super::roster::{LaneKey, Roster};
use super::round::{Access, Ledger, Round};
use super::schedule::{Backoff, Depth, Tick};
use super::store::{FollowUp, Seen, Store, Topic};
use crate::diagnose::Wants;
use crate::probe::Prober;

/// For each policy. The first to end usually speaks for all that wait.
const MOST_SURVEYS: usize = 4;
/// Of a lane's burst, what optional repeats may take. The rest is kept for follow-ups.
const SHARE_FOR_REPEATS: f64 = 0.4;

pub struct Engine<P> {
    pub roster: Arc<Roster>,
    pub store: Store,
    /// What the caps have held back since the caller last took it.
    pub deferred: Vec<Traffic>,
    prober: Arc<P>,
    paces: HashMap<LaneKey, Pace>,
    inquiries: BTreeSet<Topic>,
    /// Follow-ups that the agent's own limits ended, and when they may be tried again.
    resting: HashMap<Topic, Instant>,
    tasks: JoinSet<Done>,
    /// What was under way before this saw the agent's pause, and not the network.
    paused_until: Option<Instant>,
}

/// One lane's standing with the schedule and the budget.
struct Pace {
    budget: Budget,
    backoff: Backoff,
    walk_queries: usize,
    turns: (usize, usize),
    is_in_flight: bool,
    /// So that a follow-up that waits is counted once.
    is_deferring: bool,
}

pub struct Done {
    lane: LaneKey,
    /// The one that it started under.
    roster: Arc<Roster>,
    started: Instant,
    work: Work,
}

enum Work {
    Pass(Pass, Ledger),
    FollowUp(Topic, Option<Seen>, Cost),
}

pub enum Recorded {
    Pass(LaneKey, Ledger),
    FollowUp(Topic),
}

impl<P: Prober> Engine<P> {
    pub fn new(roster: Roster, prober: P) -> Self {
        Self {
            roster: Arc::new(roster),
            store: Store::default(),
            deferred: Vec::new(),
            prober: Arc::new(prober),
            paces: HashMap::new(),
            inquiries: BTreeSet::new(),
            resting: HashMap::new(),
            tasks: JoinSet::new(),
            paused_until: None,
        }
    }

    pub fn in_flight(&self) -> usize {
        self.tasks.len()
    }

    /// Never ends while nothing is in flight.
    pub async fn next_done(&mut self) -> Done {
        match self.tasks.join_next().await {
            Some(Ok(done)) => done,
            Some(Err(error)) => std::panic::resume_unwind(error.into_panic()),
            None => std::future::pending().await,
        }
    }

    pub fn round(&self) -> Arc<Round<P>> {
        Round::new(self.prober.clone(), self.roster.clone())
    }

    pub fn note_pause(&mut self, until: Instant) {
        self.paused_until = Some(until);
    }

    /// A lane whose last pass is still under way misses the tick.
    pub fn tick(&mut self, round: &Arc<Round<P>>, tick: &Tick) {
        for key in &tick.lanes {
            let spare = self.allowance(key, SHARE_FOR_REPEATS);
            let pace = self.pace(key);
            pace.turns = (tick.turn, tick.deep_turn);
            if (pace.backoff.tick() && spare.is_whole()) || tick.is_deep {
                pace.backoff.owe(Depth::Deep);
            }
            if !pace.is_in_flight {
                self.start_pass(round, key);
            }
        }
    }

    /// Starts what it can of `wants`, and returns that part.
    pub fn pursue(&mut self, wants: Wants) -> Wants {
        let Wants { mut passes, mut follow_ups } = wants;
        let mut round = None;
        passes.retain(|key, depth| {
            let needs = [Traffic::Query, Traffic::Connection, Traffic::Handshake];
            let needs = &needs[..if *depth == Depth::Light { 2 } else { 3 }];
            self.pace(key).backoff.owe(*depth);
            let starts =
                !self.pace(key).is_in_flight && needs.iter().all(|&it| self.admits(key, it));
            if starts {
                let round = round.get_or_insert_with(|| self.round()).clone();
                self.start_pass(&round, key);
            }
            starts
        });
        follow_ups.retain(|topic, (key, inquiry)| {
            let starts =
                self.has_room_for(topic) && inquiry.traffic().is_none_or(|it| self.admits(key, it));
            if starts {
                self.start_follow_up(topic.clone(), key.clone(), inquiry.clone());
            }
            starts
        });
        Wants { passes, follow_ups }
    }

    /// `None` if it was thrown away.
    pub fn record(&mut self, done: Done) -> Option<Recorded> {
        let Done { lane: key, roster, started, work } = done;
        let is_current = Arc::ptr_eq(&roster, &self.roster)
            || (self.roster.has(&key) && roster.probes_like(&self.roster, &key.policy));
        let spans_pause = self.paused_until.is_some_and(|until| started < until);
        match work {
            Work::Pass(pass, ledger) => {
                if !self.roster.has(&key) {
                    self.paces.remove(&key);
                }
                self.pay(&key, Cost::of(&ledger));
                let pace = self.paces.get_mut(&key)?;
                pace.is_in_flight = false;
                if !is_current || (spans_pause && pass.symptom().is_some()) {
                    pace.backoff.owe(Depth::Everywhere);
                    return None;
                }
                let is_first = !self.store.lanes.contains_key(&key);
                let is_faulty = pass.symptom().is_some();
                tracing::debug!(
                    host = key.endpoint.host,
                    dns_policy = &*key.policy,
                    seconds = started.elapsed().as_secs_f64(),
                    addresses = pass.addresses().len(),
                    symptom = pass.symptom().map(|it| format!("{} {}", it.phase, it.reason)),
                    "probed"
                );
                // A recovery that was just confirmed on every address lacks only the walk.
                let is_confirmed = !is_faulty && pass.went_deep_everywhere();
                let changed = self.store.record(&key, pass, (Instant::now(), Timestamp::now()));
                if changed {
                    pace.backoff.owe(if is_confirmed { Depth::Deep } else { Depth::Everywhere });
                }
                pace.backoff.after_pass(changed, is_faulty, is_first);
                Some(Recorded::Pass(key, ledger))
            }
            Work::FollowUp(topic, seen, cost) => {
                self.inquiries.remove(&topic);
                self.pay(&key, cost);
                // A token that was sent must be remembered, whatever became of the call.
                let is_kept =
                    |seen: &Seen| matches!(seen, Seen::Role(_)) || (is_current && !spans_pause);
                let Some(seen) = seen.filter(is_kept) else {
                    self.resting.insert(topic, Instant::now() + self.roster.plan.interval);
                    return None;
                };
                self.store.follow_ups.insert(topic.clone(), FollowUp { started, seen });
                Some(Recorded::FollowUp(topic))
            }
        }
    }

    /// Lanes that stay keep their observations and their debts.
    pub fn reconfigure(&mut self, roster: Roster, prober: P) {
        let old = std::mem::replace(&mut self.roster, Arc::new(roster));
        self.prober = Arc::new(prober);
        let roster = &*self.roster;
        let is_unchanged = |policy: &str| old.probes_like(roster, policy);
        self.store.lanes.retain(|key, _| roster.has(key));
        self.paces.retain(|key, pace| roster.has(key) || pace.is_in_flight);
        for (key, pace) in self.paces.iter_mut().filter(|(key, _)| !is_unchanged(&key.policy)) {
            pace.backoff.owe(Depth::Everywhere);
            pace.walk_queries = walk_queries(roster, key);
        }
        self.resting.clear();
        self.store.follow_ups.retain(|topic, _| match topic {
            Topic::Survey(key) | Topic::Parents(key) => {
                roster.has(key) && is_unchanged(&key.policy)
            }
            Topic::Replicas(policy) => is_unchanged(policy),
            Topic::Hellos(endpoint, _) => {
                roster.plan.targets.iter().any(|it| it.endpoint == **endpoint)
            }
            Topic::Identity(check) => {
                roster.plan.targets.iter().any(|it| it.identity.as_ref() == Some(check))
            }
        });
    }

    fn start_pass(&mut self, round: &Arc<Round<P>>, key: &LaneKey) {
        let Some(resolver) = self.roster.resolver(&key.policy).cloned() else { return };
        let allowance = self.allowance(key, 1.0);
        let pace = self.pace(key);
        let (depth, (turn, deep_turn)) = (pace.backoff.owed(), pace.turns);
        pace.is_in_flight = true;
        if allowance.is_whole() {
            pace.backoff.settle();
        } else if depth > Depth::Light {
            self.deferred.extend(allowance.lacks());
        }
        let order = Order { depth, turn, deep_turn, allowance };
        let previous = self.store.lanes.get(key).map(|lane| lane.pass.clone());
        let (round, lane) = (round.clone(), key.clone());
        self.tasks.spawn(async move {
            let access = Access::new(&round, &lane, &resolver);
            let pass = make_pass(&access, previous.as_deref(), order).await;
            let work = Work::Pass(pass, access.into_ledger());
            Done { lane, roster: round.roster.clone(), started: round.started, work }
        });
    }

    fn start_follow_up(&mut self, topic: Topic, lane: LaneKey, inquiry: Inquiry) {
        let Some(resolver) = self.roster.resolver(&lane.policy).cloned() else { return };
        let (prober, roster, started) = (self.prober.clone(), self.roster.clone(), Instant::now());
        self.pace(&lane);
        self.inquiries.insert(topic.clone());
        self.tasks.spawn(async move {
            let (seen, cost) = inquire(&*prober, &lane, &resolver, inquiry).await;
            Done { lane, roster, started, work: Work::FollowUp(topic, seen, cost) }
        });
    }

    /// Policies that agree share their connections, and so the budget for them.
    fn pay(&mut self, key: &LaneKey, cost: Cost) {
        let ips = |key: &LaneKey| self.store.lanes.get(key).map(|lane| lane.pass.reach.ips());
        let entry = self.roster.entries_of(key).first().map(|&index| &self.roster.entries[index]);
        let siblings = entry.into_iter().flat_map(|entry| self.roster.siblings(entry));
        let agrees = |other: &&LaneKey| ips(key).zip(ips(other)).is_some_and(|(a, b)| a.eq(b));
        let shared = Cost { queries: 0.0, ..cost };
        let sharers = siblings.map(|entry| &entry.lane).filter(agrees).map(|key| (key, shared));
        for (key, cost) in sharers.chain([(key, cost)]) {
            if let Some(pace) = self.paces.get_mut(key) {
                pace.budget.pay(cost);
            }
        }
    }

    fn has_room_for(&self, topic: &Topic) -> bool {
        let is_crowded = |key: &LaneKey| {
            let is_rival = |other: &&Topic| matches!(other, Topic::Survey(other) if other.policy == key.policy);
            self.inquiries.iter().filter(is_rival).count() >= MOST_SURVEYS
        };
        !self.inquiries.contains(topic)
            && self.resting.get(topic).is_none_or(|&until| until <= Instant::now())
            && !matches!(topic, Topic::Survey(key) if is_crowded(key))
    }

    fn admits(&mut self, key: &LaneKey, traffic: Traffic) -> bool {
        let covers = self.allowance(key, 1.0).covers(traffic);
        if !covers && !std::mem::replace(&mut self.pace(key).is_deferring, true) {
            self.deferred.push(traffic);
        }
        covers
    }

    fn allowance(&mut self, key: &LaneKey, part: f64) -> Allowance {
        let addresses = self.store.lanes.get(key).map_or(1, |lane| lane.pass.reach.addresses.len());
        let roster = self.roster.clone();
        let pace = self.pace(key);
        let shape = Shape { walk_queries: pace.walk_queries, addresses };
        let allowance = pace.budget.allowance(&roster.plan, shape, Instant::now(), part);
        pace.is_deferring &= !allowance.is_whole();
        allowance
    }

    fn pace(&mut self, key: &LaneKey) -> &mut Pace {
        self.paces.entry(key.clone()).or_insert_with(|| Pace {
            budget: Budget::full(Instant::now()),
            backoff: Backoff::FIRST,
            walk_queries: walk_queries(&self.roster, key),
            turns: (0, 0),
            is_in_flight: false,
            is_deferring: false,
        })
    }
}

fn walk_queries(roster: &Roster, key: &LaneKey) -> usize {
    let names = roster.resolver(&key.policy).map(|it| it.candidates(key.endpoint.first_hop().0));
    2 * names.map_or(1, |names| names.len())
}

async fn make_pass<P: Prober>(
    access: &Access<'_, P>,
    previous: Option<&Pass>,
    order: Order,
) -> Pass {
    let may_walk = order.allowance.queries;
    let walks = may_walk && order.depth > Depth::Light;
    let (dns, answer) = resolve(access, previous.map(|pass| &pass.dns), walks, may_walk).await;
    let unknown = Reach::default();
    // A walk that ends at another name leads to other servers.
    let same_name = previous.filter(|pass| pass.dns.light_name == dns.light_name);
    let before = same_name.map_or(&unknown, |pass| &pass.reach);
    let reach = if answer.is_empty() {
        before.clone()
    } else {
        // What was known of the addresses dates from before the lookup failed.
        let is_back = previous.is_some_and(|pass| pass.dns.lookup.result.is_err());
        let depth = if is_back { Depth::Everywhere } else { order.depth };
        reach(access, before, &answer, Order { depth, ..order }).await
    };
    Pass { started: access.round.started, dns, reach }
}
