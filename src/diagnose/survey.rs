//! Which survey of the nameservers speaks for a lookup that went wrong, and what it shows.

use std::net::{IpAddr, SocketAddr};

use tokio::time::Instant;

use super::case::{Case, REFRESH};
use super::claim::{Miss, require};
use super::scene::Scene;
use crate::agent::follow_up::Inquiry;
use crate::agent::pass::{DnsState, is_absolute, is_plain_loss};
use crate::agent::store::{FollowUp, Lane, Seen, Topic};
use crate::dns::{Outcome, absolute};
use crate::probe::survey::{Asked, Question, Role};

const MOST_SUFFIXES: usize = 2;

#[derive(Clone, Copy)]
pub struct Survey<'a> {
    pub follow_up: &'a FollowUp,
    state: DnsState,
    pub asked: &'a [Asked],
}

impl<'a> Survey<'a> {
    fn of(follow_up: &'a FollowUp) -> Option<Self> {
        let Seen::Survey(state, asked) = &follow_up.seen else { return None };
        Some(Self { follow_up, state: *state, asked })
    }

    pub fn about(self, role: Role) -> impl Iterator<Item = &'a Asked> + Clone {
        self.asked.iter().filter(move |asked| asked.role == role)
    }

    /// A usable reply to a question of this role, from any server.
    pub fn reply(self, role: Role) -> Option<&'a Asked> {
        self.about(role).find(|asked| asked.outcome.is_usable())
    }

    pub fn is_alive(self, server: SocketAddr) -> bool {
        self.asked.iter().any(|asked| asked.server == server && asked.outcome.is_usable())
    }

    pub fn is_all_dead(self) -> bool {
        !self.asked.iter().any(|asked| asked.outcome.is_usable())
    }

    /// Whether any name beyond the cluster's own gets a usable reply.
    pub fn reaches_outside(self) -> bool {
        let cluster = self.about(Role::Cluster).next();
        let domain = cluster.and_then(|asked| asked.name.strip_prefix(CLUSTER_NAME));
        let is_outside = |asked: &&Asked| domain.is_none_or(|domain| !asked.name.ends_with(domain));
        let mut outside = self.asked.iter().filter(is_outside);
        outside.any(|asked| asked.role != Role::Suffixed && asked.outcome.is_usable())
    }

    /// A suffixed name that no server gives a usable reply for.
    pub fn dead_suffix(self) -> Option<&'a Asked> {
        let is_answered =
            |name| self.asked.iter().any(|asked| asked.name == name && asked.outcome.is_usable());
        self.about(Role::Suffixed).find(|asked| !is_answered(&*asked.name))
    }

    /// It found a fault that is not about one name.
    fn is_outage(self) -> bool {
        !self.reaches_outside() || self.asked.iter().any(|asked| !self.is_alive(asked.server))
    }

    pub fn finds_nothing(self) -> bool {
        !self.is_outage() && self.reply(Role::Subject).is_some() && self.dead_suffix().is_none()
    }
}

const CLUSTER_NAME: &str = "kubernetes.default.svc";

pub fn cluster_name(domain: &str) -> String {
    format!("{CLUSTER_NAME}.{domain}.")
}

/// The surveys that can speak for a whole policy, so that an outage is not surveyed once a target.
pub struct Outages<'a> {
    surveys: Vec<(usize, Survey<'a>)>,
    /// When lanes' lookups came right again, by policy.
    recoveries: Vec<(usize, Instant)>,
}

impl<'a> Outages<'a> {
    pub fn of(scene: &Scene<'a>) -> Self {
        let (mut surveys, mut recoveries) = (Vec::new(), Vec::new());
        for (entry, lane) in scene.probed() {
            let found = scene.store.follow_ups.get(&Topic::Survey(entry.lane.clone()));
            let outage = found.and_then(Survey::of).filter(|survey| survey.is_outage());
            surveys.extend(outage.map(|survey| (entry.policy, survey)));
            if lane.dns.before.is_some_and(DnsState::went_wrong) && !lane.dns.state.went_wrong() {
                recoveries.push((entry.policy, lane.dns.since));
            }
        }
        surveys.sort_by_key(|(_, survey)| std::cmp::Reverse(survey.follow_up.started));
        Self { surveys, recoveries }
    }

    fn ended_before_lookup(&self, case: &Case<'_>, survey: Survey<'_>) -> bool {
        self.recoveries.iter().any(|&(policy, at)| {
            policy == case.entry.policy
                && survey.follow_up.started < at
                && at <= case.pass.dns.looked_up
        })
    }

    fn covering(&self, case: &Case<'_>) -> Option<Survey<'a>> {
        let covers = |survey: &Survey<'_>| {
            let started = survey.follow_up.started;
            let mut troubles = case.lookup.queries.iter().filter(|it| it.outcome.is_failure());
            survey.state == case.lane.dns.state
                && (started >= case.lane.dns.since || case.lane.replied < Some(started))
                && case.pass.dns.looked_up < started + 2 * REFRESH
                && (!survey.reaches_outside() || troubles.all(|it| !survey.is_alive(it.server)))
                && !self.ended_before_lookup(case, *survey)
        };
        let of_policy = self.surveys.iter().filter(|(policy, _)| *policy == case.entry.policy);
        of_policy.map(|(_, survey)| *survey).find(covers)
    }
}

/// `No` if the lookup is fine, or shows by itself that queries were merely lost.
pub fn survey<'a>(case: &Case<'a>) -> Result<Survey<'a>, Miss> {
    require(case.lane.dns.state.went_wrong())?;
    let outages = case.scene.outages();
    let own = case.follow_up(&Topic::Survey(case.entry.lane.clone()), case.lane.dns.since);
    let own = own.and_then(Survey::of);
    let own = own.filter(|own| !own.is_outage() || !outages.ended_before_lookup(case, *own));
    let found = outages.covering(case).into_iter().chain(own).max_by_key(|it| it.follow_up.started);
    let Some(survey) = found else {
        require(!is_plain_loss(case.lookup))?;
        ask_for_survey(case);
        return Err(Miss::NotYet(case.dns_status()));
    };
    if case.is_due_again(survey.follow_up, case.lane.dns.since, !survey.finds_nothing()) {
        ask_for_survey(case);
    }
    Ok(survey)
}

pub fn ask_for_survey(case: &Case<'_>) {
    let topic = Topic::Survey(case.entry.lane.clone());
    case.want(topic, || Inquiry::Survey(case.lane.dns.state, questions(case)));
}

fn questions(case: &Case<'_>) -> Vec<Question> {
    let subject = case.pass.dns.light_name.as_deref().map(str::to_owned);
    let subject = subject.unwrap_or_else(|| absolute(case.looked_up_name()));
    let mut questions = vec![Question { role: Role::Subject, name: subject }];
    let mut add = |role, name: &str| {
        let of_role = questions.iter().filter(|question| question.role == role).count();
        if of_role < MOST_SUFFIXES && questions.iter().all(|question| question.name != name) {
            questions.push(Question { role, name: name.into() });
        }
    };
    // The latest first: the walk may have ended there.
    let ended_at = case.lookup.result.as_ref().err().map(|failure| &failure.name);
    let failed = case.lookup.queries.iter().rev().filter(|query| query.outcome.is_failure());
    for name in ended_at.into_iter().chain(failed.map(|query| &query.name)) {
        add(Role::Suffixed, name);
    }
    if let Some(domain) = &case.policy.cluster_domain {
        add(Role::Cluster, &cluster_name(domain));
    }
    add(Role::Uncached, &absolute(&case.plan.aws_suffix));
    for name in other_names(case) {
        add(Role::Other, &name);
    }
    questions
}

/// The outside name that resolved most recently under this policy, with its lane.
pub fn last_resolved<'a>(case: &Case<'a>) -> Option<(&'a Lane, &'a str)> {
    let resolved = case.scene.probed().iter().filter_map(|(entry, lane)| {
        let lookup = &lane.pass.dns.lookup;
        let name = &*lookup.result.as_ref().ok()?.name;
        let was_asked = || lookup.queries.iter().any(|query| query.outcome == Outcome::Answer);
        (entry.policy == case.entry.policy && was_asked() && is_another_outside_name(case, name))
            .then_some((*lane, name))
    });
    resolved.max_by_key(|(lane, name)| (lane.pass.dns.looked_up, *name))
}

/// That name. With none, a well-known one and a target's that is not AWS's.
fn other_names(case: &Case<'_>) -> Vec<String> {
    if let Some((_, name)) = last_resolved(case) {
        return vec![absolute(name)];
    }
    let is_fit = |name: &&String| is_another_outside_name(case, name);
    let well_known = case.plan.well_known_hosts.iter().find(is_fit);
    let foreign = case.plan.targets.iter().filter(|it| !it.is_aws && it.endpoint.proxy.is_none());
    let is_name = |host: &&String| host.contains('.') && host.parse::<IpAddr>().is_err();
    let foreign = foreign.map(|target| &target.endpoint.host).filter(is_name).find(is_fit);
    well_known.into_iter().chain(foreign).map(|name| absolute(name)).collect()
}

fn is_another_outside_name(case: &Case<'_>, name: &str) -> bool {
    let is_inside = |domain: &str| name.trim_end_matches('.').ends_with(domain);
    !is_absolute(name, case.looked_up_name())
        && !case.policy.cluster_domain.as_deref().is_some_and(is_inside)
}
