//! Probes. They observe and never judge.

mod attempt;
mod certificate;
mod connection;
pub mod hellos;
mod http;
pub mod identity;
mod speak_first;
pub mod survey;
mod tcp;
mod tls;

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

pub use self::attempt::{Attempt, Call, Dial, Failure, Goal, Hello, Refusal, Reply};
pub use self::certificate::Certificate;
use self::tls::Tls;
use crate::cluster::{Api, ClusterDns};
use crate::dns::{Lookup, Outcome, Resolver, Retries};
use crate::plan::Plan;
use crate::wire::Wire;

/// All that the agent does to the world. Tests put a simulated network behind it.
pub trait Prober: Send + Sync + 'static {
    fn lookup(
        &self,
        resolver: &Resolver,
        host: &str,
        retries: Retries,
    ) -> impl Future<Output = Lookup> + Send;

    /// One question to one server.
    fn ask(
        &self,
        resolver: &Resolver,
        server: SocketAddr,
        name: &str,
        timeout: Duration,
    ) -> impl Future<Output = Outcome> + Send;

    fn dial(&self, dial: Dial) -> impl Future<Output = Attempt> + Send;

    fn has_route(&self, address: IpAddr) -> bool;

    /// What the API server knows of cluster DNS.
    fn cluster_dns(&self) -> impl Future<Output = Result<ClusterDns, String>> + Send;
}

/// The prober that uses real sockets.
pub struct Sockets {
    wire: Wire,
    tls: Tls,
    timeout: Duration,
    api: Option<Api>,
}

impl Sockets {
    pub fn new(plan: &Plan, wire: Wire, api: Option<Api>) -> Self {
        Self { wire, tls: Tls::new(&plan.extra_roots), timeout: plan.timeout, api }
    }
}

impl Prober for Sockets {
    async fn lookup(&self, resolver: &Resolver, host: &str, retries: Retries) -> Lookup {
        // Boxed, here and below, so that a probe that waits for another's result stays small.
        Box::pin(resolver.lookup(&self.wire, host, retries)).await
    }

    async fn ask(
        &self,
        resolver: &Resolver,
        server: SocketAddr,
        name: &str,
        timeout: Duration,
    ) -> Outcome {
        Box::pin(resolver.ask(&self.wire, server, name, timeout)).await.0
    }

    async fn dial(&self, dial: Dial) -> Attempt {
        Box::pin(connection::attempt(self, &dial)).await
    }

    fn has_route(&self, address: IpAddr) -> bool {
        self.wire.has_route(address)
    }

    async fn cluster_dns(&self) -> Result<ClusterDns, String> {
        let api = self.api.as_ref().ok_or("the agent has no access to the API server")?;
        Box::pin(api.cluster_dns()).await
    }
}
