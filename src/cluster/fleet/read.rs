//! Reading agents' reports through the API server.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{Either, select};
use futures_util::{StreamExt, stream};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::agent_report::AgentReport;
use super::agents::Agent;
use crate::cluster::caller::{ApiError, Caller};

const ROUTE: &str = "/api/v1/report";
pub const MAX_REPORT_BYTES: usize = 8 << 20;

/// So many reads start at a time. One that has waited `PATIENCE` makes room for the next, so silent
/// agents cost one deadline in all, and a healthy fleet needs only a few connections.
const WINDOW: usize = 48;
const PATIENCE: Duration = Duration::from_millis(150);
const MAX_IN_FLIGHT: u64 = 1024;

pub struct Reading {
    pub agent: Agent,
    /// Or why it could not be read.
    pub report: Result<AgentReport, String>,
}

pub async fn all(
    caller: &Caller,
    agents: Vec<Agent>,
    deadline: Duration,
    mut progress: impl FnMut(usize, usize),
) -> Vec<Reading> {
    let total = agents.len();
    let window = &Semaphore::new(WINDOW);
    let read = |agent: Agent| async move {
        let report = {
            let place = window.acquire().await;
            let mut report = pin!(one(caller, &agent, deadline));
            let early = timeout(PATIENCE, &mut report).await;
            drop(place);
            match early {
                Ok(report) => report,
                Err(_) => report.await,
            }
        };
        Reading { agent, report }
    };
    let mut pending = stream::iter(agents).map(read).buffer_unordered(affordable_reads());
    let mut readings = Vec::with_capacity(total);
    progress(0, total);
    while let Some(reading) = pending.next().await {
        readings.push(reading);
        progress(readings.len(), total);
    }
    readings.sort_by_cached_key(|Reading { agent, .. }| {
        (agent.node.clone(), agent.namespace.clone(), agent.pod.clone())
    });
    readings
}

/// A read may hold two sockets, and shells often allow only 256 unless asked for more.
fn affordable_reads() -> usize {
    const SPARE: u64 = 2 * WINDOW as u64 + 32;
    let wanted = 2 * MAX_IN_FLIGHT + SPARE;
    let limit = getrlimit(Resource::Nofile);
    let mut allowed = limit.current.unwrap_or(wanted);
    if allowed < wanted {
        let raised = limit.maximum.map_or(wanted, |maximum| maximum.min(wanted));
        if setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..limit }).is_ok() {
            allowed = raised;
        }
    }
    (allowed.saturating_sub(SPARE) / 2).clamp(4, MAX_IN_FLIGHT).try_into().unwrap_or(WINDOW)
}

pub async fn one(
    caller: &Caller,
    agent: &Agent,
    deadline: Duration,
) -> Result<AgentReport, String> {
    if let Some(reason) = &agent.not_running {
        return Err(reason.clone());
    }
    let fetched = timeout(deadline, fetch(caller, agent, deadline / 3)).await;
    match fetched.unwrap_or(Err(ApiError::Timeout(deadline))) {
        Ok(body) => AgentReport::parse(&body),
        Err(error) if error.is_forbidden() => Err(format!(
            "forbidden: ask for the rule {{apiGroups: [\"\"], resources: [pods/proxy], \
             verbs: [get]}} in {}",
            agent.namespace
        )),
        Err(error) if error.is_not_found() => {
            Err(format!("{error}: the pod has gone, or `server.report` is off"))
        }
        Err(error) => Err(error.to_string()),
    }
}

/// Asks the proxy, and also port-forward once that has failed or used up its head start.
async fn fetch(caller: &Caller, agent: &Agent, head_start: Duration) -> Result<Bytes, ApiError> {
    let Agent { namespace, pod, port, .. } = agent;
    let path = format!("/api/v1/namespaces/{namespace}/pods/{pod}:{port}/proxy{ROUTE}");
    let mut proxied = pin!(caller.get_bytes(&path, MAX_REPORT_BYTES));
    let forwarded =
        Box::pin(caller.get_by_port_forward((namespace, pod), *port, ROUTE, MAX_REPORT_BYTES));
    let (proxied, forwarded) = match timeout(head_start, &mut proxied).await {
        Ok(outcome) => (outcome, forwarded),
        Err(_) => match select(proxied, forwarded).await {
            Either::Left(proxy_first) => proxy_first,
            Either::Right((Ok(body), _)) => return Ok(body),
            Either::Right((Err(_), proxied)) => return proxied.await,
        },
    };
    match proxied {
        Err(error) if !error.is_not_found() && !matches!(error, ApiError::TooLarge(_)) => {
            timeout(head_start, forwarded).await.ok().and_then(Result::ok).ok_or(error)
        }
        from_the_agent => from_the_agent,
    }
}
