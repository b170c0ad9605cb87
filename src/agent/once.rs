//! `check`: one deep pass of every lane, then follow-ups until diagnosis wants no more.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use super::Assignment;
use super::engine::Engine;
use super::schedule::{Tick, by_host};
use crate::diagnose::{self, diagnose};
use crate::probe::Prober;
use crate::report::Report;

/// Hosts start one by one: a burst can overflow a small server's backlog, which looks like loss.
const SPREAD: Duration = Duration::from_secs(2);
const LONGEST_GAP: Duration = Duration::from_millis(60);
/// A host's walks are some 14 queries, so this keeps a large plan below the VPC resolver's limit.
const SHORTEST_GAP: Duration = Duration::from_millis(16);
/// Of one question. A fault that keeps changing must not keep `check` from ending.
const MOST_TRIES: usize = 3;

pub(super) async fn check<P: Prober>(
    assignment: Assignment<P>,
    mut progress: impl FnMut(usize, usize),
) -> Report {
    let Assignment { roster, prober, node, .. } = assignment;
    let mut waiting: Vec<_> = by_host(&roster).into_iter().rev().map(|(_, lanes)| lanes).collect();
    let mut engine = Engine::new(roster, prober);
    let round = engine.round();
    let (mut passes, mut follow_ups) = (BTreeMap::new(), BTreeMap::new());
    let gap = SPREAD.div_f64(waiting.len().max(1) as f64).clamp(SHORTEST_GAP, LONGEST_GAP);
    let (mut next_host, mut finished) = (Instant::now(), 0);
    loop {
        if next_host <= Instant::now()
            && let Some(lanes) = waiting.pop()
        {
            engine.tick(&round, &Tick { lanes, is_deep: true, turn: 0, deep_turn: 0 });
            next_host = Instant::now() + gap;
        }
        // As of the start, so that nothing grows old and is asked again.
        let mut diagnosis = diagnose(&engine.roster, &engine.store, round.started);
        diagnosis.wants.passes.retain(|key, _| passes.get(key) < Some(&MOST_TRIES));
        diagnosis.wants.follow_ups.retain(|topic, _| follow_ups.get(topic) < Some(&MOST_TRIES));
        let started = engine.pursue(diagnosis.wants);
        started.passes.into_keys().for_each(|key| *passes.entry(key).or_insert(0) += 1);
        started.follow_ups.into_keys().for_each(|it| *follow_ups.entry(it).or_insert(0) += 1);

        let remaining = engine.in_flight() + waiting.iter().map(Vec::len).sum::<usize>();
        if remaining == 0 {
            let (roster, verdicts) = (&engine.roster, &diagnosis.verdicts);
            return diagnose::report(roster, &engine.store, verdicts, &node, Timestamp::now());
        }
        progress(finished, finished + remaining);
        let mut next = tokio::select! {
            done = engine.next_done() => Some(done),
            () = sleep_until(next_host), if !waiting.is_empty() => None,
        };
        while let Some(done) = next {
            engine.record(done);
            finished += 1;
            next = engine.next_done().now_or_never();
        }
    }
}
