//! When another lane's success says something about this one's failure.
//!
//! Lanes are probed at different times, so while an outage begins or ends some work and some do
//! not. A witness counts only if it connected while this lane was failing.

use tokio::time::Instant;

use super::case::{Case, REFRESH};
use super::claim::Miss;
use super::scene::Probed;
use crate::agent::roster::LaneKey;
use crate::agent::schedule::Depth;
use crate::agent::store::{History, Lane};
use crate::report::Status;

/// If the way out is gone, each of these costs time-outs. The schedule gets to the others.
const MOST_RECALLED: usize = 2;

/// The first of the open `lanes` that worked during the failure. It asks for what would settle it.
pub fn witness<'a>(
    case: &Case<'a>,
    lanes: impl Iterator<Item = (&'a LaneKey, &'a Lane)>,
) -> Result<Option<(&'a LaneKey, &'a Lane)>, Miss> {
    let (first_failure, last_failure) = (case.lane.road.since, case.pass.started);
    let failed_once = first_failure == last_failure;
    let mut recalled = Vec::new();
    let (mut is_in_doubt, mut may_have_healed) = (false, false);
    for (key, lane) in lanes {
        if lane.pass.started < first_failure {
            is_in_doubt = true;
            if recalled.len() < MOST_RECALLED {
                recalled.push(key);
            }
        } else if lane.road.since > last_failure {
            may_have_healed = true;
            // One that was failing too changes nothing about the last observation.
            is_in_doubt |= lane.road.before.is_none_or(|road| road.path != lane.road.state.path);
        } else if failed_once && lane.pass.started != first_failure {
            (is_in_doubt, may_have_healed) = (true, true);
        } else {
            return Ok(Some((key, lane)));
        }
    }
    if may_have_healed || (is_in_doubt && failed_once) {
        case.probe_again(Depth::Light);
    }
    for key in recalled {
        case.scene.want_pass(key, Depth::Light);
    }
    if is_in_doubt { Err(Miss::NotYet(Status::Failed)) } else { Ok(None) }
}

/// For concluding that no other target works, all must have been tried.
pub fn witness_among_all<'a>(
    case: &Case<'a>,
    lanes: impl Iterator<Item = (&'a LaneKey, &'a Lane)>,
) -> Result<Option<(&'a LaneKey, &'a Lane)>, Miss> {
    match witness(case, lanes)? {
        None if case.scene.is_starting() => Err(Miss::NotYet(Status::Failed)),
        found => Ok(found),
    }
}

/// A probe that meets an outage for the first time just before it ends fails and then works, as
/// under loss. So while other lanes show an outage, loss is believed only when it comes again.
pub fn may_span_an_outage<'a>(
    case: &Case<'a>,
    began: Instant,
    lanes: impl Iterator<Item = &'a Probed<'a>>,
    history: fn(&Lane) -> History,
) -> bool {
    let mut losses = history(case.lane).losses.into_iter().flatten();
    let is_repeat = losses.any(|lost| lost < began && began < lost + REFRESH);
    let mut others = lanes.filter(|(entry, _)| entry.lane != case.entry.lane);
    // `check` judges as of its start, and has no later probe to wait for.
    case.scene.now >= case.lane.recorded
        && !is_repeat
        && others.any(|(_, lane)| history(lane).is_faulty || history(lane).healed >= Some(began))
}
