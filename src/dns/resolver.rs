//! A lookup, from the host name to its addresses and the record of every send.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::exchange::Session;
use super::hosts::Hosts;
use super::journal::Journal;
use super::lookup::{Answer, Lookup, LookupFailure, Outcome, RecordType};
use super::message::{self, Reply};
use super::resolv_conf::{MAX_NAMESERVERS, ResolvConf};
use super::search::{self, Walk};
use super::tuning::Tuning;
use super::{glibc, go, musl};
use crate::plan::DnsClient;
use crate::report::Reason;
use crate::wire::Wire;

/// Keeps a deadline within what an `Instant` can hold.
const LONGEST_WAIT: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retries {
    AsConfigured,
    /// One attempt a server.
    Never,
}

/// One client with one resolv.conf. It keeps nothing between lookups, and is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolver {
    client: DnsClient,
    conf: Arc<ResolvConf>,
    hosts: Arc<Hosts>,
    tuning: Tuning,
    timeout: Duration,
}

impl Resolver {
    /// `timeout` is for a whole lookup. The hosts file is empty.
    pub fn new(client: DnsClient, mut conf: ResolvConf, timeout: Duration) -> Self {
        conf.nameservers.truncate(MAX_NAMESERVERS);
        let tuning = Tuning::new(client, &conf.options);
        Self { client, conf: Arc::new(conf), hosts: Arc::default(), tuning, timeout }
    }

    pub fn with_hosts(self, hosts: Arc<Hosts>) -> Self {
        Self { hosts, ..self }
    }

    pub fn conf(&self) -> &ResolvConf {
        &self.conf
    }

    /// resolv.conf's `timeout`, as this client reads it.
    pub fn query_timeout(&self) -> Duration {
        self.tuning.timeout
    }

    /// The names of the search walk, in order and with final dots.
    pub fn candidates(&self, host: &str) -> Vec<String> {
        search::candidates(self.client, &self.tuning, &self.conf.search, host)
    }

    /// Resolves `host` as the client would. With a final dot it is absolute.
    pub async fn lookup(&self, wire: &Wire, host: &str, retries: Retries) -> Lookup {
        let session = self.session(wire, retries, self.timeout);
        let result = match self.without_asking(host) {
            Some(result) => result,
            None => self.walk(&session, host).await,
        };
        Lookup { queries: session.journal.take(), result, seconds: session.journal.seconds() }
    }

    /// Sends one A question for the absolute `name`, and repeats it over TCP if the reply is truncated.
    pub async fn ask(
        &self,
        wire: &Wire,
        server: SocketAddr,
        name: &str,
        timeout: Duration,
    ) -> (Outcome, Vec<IpAddr>) {
        let name = search::absolute(name);
        if !message::is_valid_name(&name) {
            return (Outcome::Nxdomain, Vec::new());
        }
        let session = self.session(wire, Retries::Never, timeout);
        match session.exchange(server, &name, RecordType::A, LONGEST_WAIT).await {
            Reply::Answer(records) => (Outcome::Answer, sorted(records.addresses)),
            reply => (reply.outcome(), Vec::new()),
        }
    }

    fn session<'a>(&'a self, wire: &'a Wire, retries: Retries, timeout: Duration) -> Session<'a> {
        Session {
            wire,
            client: self.client,
            tuning: &self.tuning,
            servers: &self.conf.nameservers,
            retries,
            journal: Journal::new(),
            deadline: Instant::now() + timeout.min(LONGEST_WAIT),
        }
    }

    fn without_asking(&self, host: &str) -> Option<Result<Answer, LookupFailure>> {
        let name = || search::absolute(host);
        let literal = host.trim_end_matches('.').parse().ok().map(|address| vec![address]);
        if let Some(addresses) = literal.or_else(|| self.hosts.get(host).map(<[IpAddr]>::to_vec)) {
            return Some(Ok(Answer {
                name: name(),
                aliases: Vec::new(),
                addresses: sorted(addresses),
            }));
        }
        self.conf
            .nameservers
            .is_empty()
            .then(|| Err(LookupFailure { name: name(), reason: Reason::Local }))
    }

    async fn walk(&self, session: &Session<'_>, host: &str) -> Result<Answer, LookupFailure> {
        let mut walk = Walk::new(host, self.candidates(host));
        let mut pairing = self.tuning.pairing;
        // A client's rotation goes on from its earlier lookups, so it may start anywhere.
        let mut turn = fastrand::usize(..session.servers.len());
        while let Some(name) = walk.name() {
            let verdict = match self.client {
                DnsClient::Go => go::resolve(session, name, turn).await,
                DnsClient::Glibc => glibc::resolve(session, name, turn, &mut pairing).await,
                DnsClient::Musl => musl::resolve(session, name).await,
            };
            walk.advance(verdict, session.is_out_of_time());
            turn += 1;
        }
        walk.finish()
    }
}

fn sorted(mut addresses: Vec<IpAddr>) -> Vec<IpAddr> {
    addresses.sort_unstable();
    addresses.dedup();
    addresses
}
