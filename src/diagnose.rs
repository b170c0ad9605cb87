//! Observations to verdicts, and to the follow-ups that would sharpen them. All of it is pure.

mod case;
mod claim;
mod report;
mod rules;
mod scene;
mod survey;
mod witness;
mod words;

use tokio::time::Instant;

use self::case::Case;
use self::claim::{Claim, Miss};
pub use self::report::report;
use self::rules::{RULES, fallback, own_faults};
use self::scene::Scene;
pub use self::scene::Wants;
use crate::agent::pass::DnsState;
use crate::agent::roster::{Entry, LaneKey, Roster};
use crate::agent::store::Store;
use crate::cause::Cause;
use crate::plan::Expect;
use crate::probe::Failure;
use crate::report::Status;

pub struct Diagnosis {
    /// One for each of the roster's entries.
    pub verdicts: Vec<Verdict>,
    pub wants: Wants,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub status: Status,
    pub cause: Option<Cause>,
    pub symptom: Option<Failure>,
    /// `None` when all is well, and while the first observation is awaited.
    claim: Option<Claim>,
}

impl Verdict {
    const OK: Self = Self { status: Status::Ok, cause: None, symptom: None, claim: None };
    const AWAITED: Self = Self {
        status: Status::Unknown,
        cause: Some(Cause::Undiagnosed),
        symptom: None,
        claim: None,
    };

    fn of(cause: Cause, claim: Claim) -> Self {
        let (status, symptom) = (claim.status, claim.symptom);
        Self { status, cause: Some(cause), symptom, claim: Some(claim) }
    }

    pub fn is_awaited(&self) -> bool {
        self.status == Status::Unknown && self.claim.is_none()
    }

    /// The evidence and the remedy.
    pub fn explanation(&self) -> Option<(String, String)> {
        self.claim.as_ref().map(|claim| Claim::merge(&[claim]))
    }
}

pub fn diagnose(roster: &Roster, store: &Store, now: Instant) -> Diagnosis {
    let scene = Scene::new(roster, store, now);
    let verdicts = roster.entries.iter().map(|entry| judge(&scene, entry)).collect();
    Diagnosis { verdicts, wants: scene.take_wants() }
}

/// Whether the lane's targets are ok under every policy, and want nothing. If all results were so
/// before its pass, they still are: nothing else reads a working lane unless it is failing itself.
pub fn is_well(roster: &Roster, store: &Store, lane: &LaneKey, now: Instant) -> bool {
    let scene = Scene::new(roster, store, now);
    let own = roster.entries_of(lane).iter().map(|&index| &roster.entries[index]);
    let mut entries = own.flat_map(|entry| roster.siblings(entry).chain([entry]));
    entries.all(|entry| judge(&scene, entry) == Verdict::OK)
        && scene.take_wants() == Wants::default()
}

fn judge<'a>(scene: &'a Scene<'a>, entry: &'a Entry) -> Verdict {
    if let Err(evidence) = &scene.roster.policy(entry).resolver {
        return Verdict::of(Cause::AgentFault, own_faults::unusable_policy(evidence));
    }
    let Some(case) = Case::open(scene, entry) else { return Verdict::AWAITED };
    let mut verdict = if case.target.expect == Expect::Blocked {
        judge_blocked(&case)
    } else {
        apply_rules(&case)
    };
    if verdict.status != Status::Ok {
        verdict.symptom = verdict.symptom.or(case.pass.symptom());
    }
    verdict
}

/// The gravest claim wins, and of equals the first. A rule that awaits evidence holds its place.
fn apply_rules(case: &Case<'_>) -> Verdict {
    let mut verdict = Verdict::OK;
    for &(cause, rule) in RULES {
        let candidate = match rule(case) {
            Ok(claim) => Verdict::of(cause, claim),
            Err(Miss::No) => continue,
            Err(Miss::NotYet(Status::Unknown)) => Verdict::AWAITED,
            Err(Miss::NotYet(status)) => {
                Verdict::of(Cause::Undiagnosed, fallback::in_progress(case, status))
            }
        };
        if candidate.status > verdict.status {
            verdict = candidate;
        }
        if verdict.status == Status::Failed || verdict.cause == Some(Cause::AgentFault) {
            break;
        }
    }
    verdict
}

/// Failing is what such a target should do, but without DNS its failure shows nothing.
fn judge_blocked(case: &Case<'_>) -> Verdict {
    if let Ok(claim) = own_faults::agent_fault(case) {
        return Verdict::of(Cause::AgentFault, claim);
    }
    if !case.pass.works() && !matches!(case.lane.dns.state, DnsState::Failed { .. }) {
        return Verdict::OK;
    }
    let verdict = apply_rules(case);
    match verdict.cause {
        Some(Cause::UnexpectedlyReachable) => verdict,
        // That is how a DNS firewall blocks a name.
        Some(Cause::NameLookupFailed) => Verdict::OK,
        _ => Verdict { status: Status::Unknown, ..verdict },
    }
}
