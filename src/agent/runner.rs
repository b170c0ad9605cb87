//! `run`: the one task that owns the store. It keeps the schedule, diagnoses, and answers requests.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::engine::{Done, Engine, Recorded};
use super::handle::{Handle, Request, Vitals};
use super::schedule::{LATE, Schedule};
use super::store::Topic;
use super::{Assignment, Node};
use crate::cluster::{Api, NodeEvents};
use crate::diagnose::{self, Verdict, diagnose};
use crate::export::log::Changes;
use crate::export::metrics::Metrics;
use crate::probe::Prober;
use crate::report::{Report, Status};

const LONGEST_SLEEP: Duration = Duration::from_secs(10);
/// While probes are under way, so that a pause of the process is told from their time-outs.
const WATCHFUL_SLEEP: Duration = Duration::from_secs(1);
/// A diagnosis reads every result, so a large plan gathers observations for a moment first.
const PAUSE_PER_RESULT: Duration = Duration::from_millis(2);
const SMALL_PLAN: usize = 32;

struct Runner<P> {
    engine: Engine<P>,
    schedule: Schedule,
    node: Node,
    metrics: Metrics,
    changes: Changes,
    events: Option<NodeEvents>,
    vitals: Arc<Vitals>,
    /// Observations that await a diagnosis to be counted.
    unjudged: Vec<Recorded>,
    /// The last verdicts, while all are ok. A pass that keeps them so needs no whole diagnosis.
    calm: Option<Vec<Verdict>>,
    next_review: Instant,
    last_review: Instant,
}

pub(super) fn start<P: Prober>(assignment: Assignment<P>) -> Handle<P> {
    let Assignment { roster, prober, node, api } = assignment;
    let now = Instant::now();
    let (handle, requests, vitals) = Handle::new();
    let mut runner = Runner {
        schedule: Schedule::new(&roster, now, None),
        metrics: Metrics::new(&roster),
        changes: Changes::new(&roster),
        engine: Engine::new(roster, prober),
        node,
        events: None,
        vitals,
        unjudged: Vec::new(),
        calm: None,
        next_review: now,
        last_review: now,
    };
    runner.apply_output_settings(api);
    tokio::spawn(runner.run(requests));
    handle
}

impl<P: Prober> Runner<P> {
    async fn run(mut self, mut requests: mpsc::Receiver<Request<P>>) {
        let sleep = sleep_until(Instant::now());
        tokio::pin!(sleep);
        loop {
            let (done, request) = tokio::select! {
                done = self.engine.next_done() => (Some(done), None),
                request = requests.recv() => match request {
                    Some(request) => (None, Some(request)),
                    None => return,
                },
                () = &mut sleep => (None, None),
            };
            let now = Instant::now();
            self.vitals.beat(now);
            if now >= sleep.deadline() + LATE {
                self.engine.note_pause(now);
            }
            if let Some(done) = done {
                self.record(done);
            }
            if let Some(request) = request {
                self.answer(request);
            }
            while let Some(tick) = self.schedule.pop_due(now) {
                let round = self.engine.round();
                self.engine.tick(&round, &tick);
            }
            if self.next_review <= now {
                self.review(now);
            }
            let watch = (self.engine.in_flight() > 0).then_some(now + WATCHFUL_SLEEP);
            let wakes = self.schedule.next().into_iter().chain(watch);
            sleep.as_mut().reset(wakes.fold(self.next_review, Instant::min));
        }
    }

    fn record(&mut self, done: Done) {
        let recorded = self.engine.record(done);
        let Engine { roster, store, .. } = &self.engine;
        if let (Some(verdicts), Some(Recorded::Pass(key, ledger))) = (&self.calm, &recorded)
            && diagnose::is_well(roster, store, key, Instant::now())
        {
            return self.metrics.count_pass(roster, store, key, ledger, verdicts);
        }
        self.calm = None;
        self.unjudged.extend(recorded);
        let results = self.engine.roster.entries.len().saturating_sub(SMALL_PLAN);
        let pause = PAUSE_PER_RESULT.saturating_mul(u32::try_from(results).unwrap_or(u32::MAX));
        self.next_review = self.next_review.min(self.last_review + pause.min(WATCHFUL_SLEEP));
    }

    /// Diagnoses, and acts on it.
    fn review(&mut self, now: Instant) {
        (self.last_review, self.next_review) = (now, now + LONGEST_SLEEP);
        let diagnosis = diagnose(&self.engine.roster, &self.engine.store, now);
        self.publish(&diagnosis.verdicts);
        let wanted = diagnosis.wants.passes.len() + diagnosis.wants.follow_ups.len();
        if wanted == 0 && !diagnosis.verdicts.iter().any(Verdict::is_awaited) {
            self.vitals.settle();
        }
        let is_calm = wanted == 0 && diagnosis.verdicts.iter().all(|it| it.status == Status::Ok);
        self.calm = is_calm.then_some(diagnosis.verdicts);
        self.engine.pursue(diagnosis.wants);
        self.engine.deferred.drain(..).for_each(|traffic| self.metrics.count_deferred(traffic));
    }

    fn publish(&mut self, verdicts: &[Verdict]) {
        let Engine { roster, store, .. } = &self.engine;
        for recorded in self.unjudged.drain(..) {
            match recorded {
                Recorded::Pass(key, ledger) => {
                    self.metrics.count_pass(roster, store, &key, &ledger, verdicts);
                }
                Recorded::FollowUp(Topic::Identity(check)) => {
                    self.metrics.count_identity_check(roster, &check, verdicts);
                }
                Recorded::FollowUp(_) => {}
            }
        }
        if self.changes.log(roster, verdicts)
            && let Some(events) = &self.events
        {
            events.observe(&self.report(verdicts).findings);
        }
    }

    /// A request sees the newest observations, and starts nothing.
    fn answer(&mut self, request: Request<P>) {
        let verdicts = diagnose(&self.engine.roster, &self.engine.store, Instant::now()).verdicts;
        self.publish(&verdicts);
        match request {
            Request::Report(reply) => drop(reply.send(self.report(&verdicts))),
            Request::Metrics(reply) => {
                drop(reply.send(self.metrics.render(&self.report(&verdicts))));
            }
            Request::Reloaded { succeeded } => self.metrics.note_reload(succeeded),
            Request::Reconfigure(assignment) => self.reconfigure(*assignment),
        }
    }

    fn report(&self, verdicts: &[Verdict]) -> Report {
        let Engine { roster, store, .. } = &self.engine;
        diagnose::report(roster, store, verdicts, &self.node, Timestamp::now())
    }

    fn reconfigure(&mut self, assignment: Assignment<P>) {
        let Assignment { roster, prober, node, api } = assignment;
        let places = roster.places_in(&self.engine.roster);
        self.schedule = Schedule::new(&roster, Instant::now(), Some(&self.schedule));
        self.metrics.reconfigure(&roster, &places);
        self.changes.reconfigure(&places);
        self.engine.reconfigure(roster, prober);
        self.node = node;
        self.apply_output_settings(api);
        (self.calm, self.next_review) = (None, Instant::now());
    }

    fn apply_output_settings(&mut self, api: Option<Api>) {
        let plan = &self.engine.roster.plan;
        self.vitals.set_serves_report(plan.serve_report);
        let events = self.events.take();
        self.events = api
            .filter(|_| plan.node_events)
            .map(|api| events.unwrap_or_else(|| NodeEvents::new(api, &self.node.name)));
    }
}
