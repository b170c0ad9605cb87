//! Which Event is owed next, and when the limits allow it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;

use crate::cause::Cause;
use crate::report::Finding;

/// A cause that comes and goes is announced this often at most.
const PER_CAUSE: Duration = Duration::from_mins(10);
/// Overall, a burst of Events and then one each `SPACING`.
const BURST: u32 = 10;
const SPACING: Duration = Duration::from_mins(5);
const AFTER_FAILURE: Duration = Duration::from_mins(1);

pub type Present = BTreeMap<Cause, Finding>;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Appeared(Finding),
    Cleared(Cause),
}

/// A change that is held back is not lost: it is owed for as long as the Node's Events are out of date.
pub struct Ledger {
    standing: BTreeSet<Cause>,
    announced_at: BTreeMap<Cause, Instant>,
    /// When the whole burst is available again.
    rested_at: Instant,
    not_before: Instant,
}

impl Ledger {
    pub fn new(now: Instant) -> Self {
        Self {
            standing: BTreeSet::new(),
            announced_at: BTreeMap::new(),
            rested_at: now,
            not_before: now,
        }
    }

    pub fn next(&self, present: &Present) -> Option<(Instant, Change)> {
        let cleared = self.standing.iter().filter(|cause| !present.contains_key(cause));
        let cleared = cleared.map(|&cause| (self.not_before, Change::Cleared(cause)));
        let appeared = present.values().filter(|finding| !self.standing.contains(&finding.cause));
        let appeared = appeared.map(|finding| {
            let again =
                self.announced_at.get(&finding.cause).map_or(self.not_before, |&at| at + PER_CAUSE);
            (again.max(self.not_before), Change::Appeared(finding.clone()))
        });
        cleared.chain(appeared).min_by_key(|(due, _)| *due)
    }

    /// A failed request counts against the overall limit too.
    pub fn record(&mut self, change: &Change, was_created: bool, now: Instant) {
        self.rested_at = self.rested_at.max(now) + SPACING;
        self.not_before = now + (self.rested_at - now).saturating_sub(SPACING * (BURST - 1));
        match change {
            _ if !was_created => self.not_before = self.not_before.max(now + AFTER_FAILURE),
            Change::Appeared(finding) => {
                self.standing.insert(finding.cause);
                self.announced_at.insert(finding.cause, now);
            }
            Change::Cleared(cause) => {
                self.standing.remove(cause);
            }
        }
    }
}
