//! Experiments on a handshake that dies. Each runs beside the client's own hello, so that a fault
//! that heals in the meantime cannot pass for a difference between them.

use std::net::IpAddr;
use std::sync::Arc;

use super::Prober;
use super::attempt::{Attempt, Dial, Goal, Hello};
use crate::plan::Endpoint;

/// The least that every IPv4 host must accept.
pub const SMALL_MSS: u32 = 536;

#[derive(Clone, Debug, PartialEq)]
pub struct Hellos {
    pub address: IpAddr,
    pub usual: Attempt,
    pub small_segments: Attempt,
    pub classical: Attempt,
    /// Tried only if all three died.
    pub renamed: Option<Renamed>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Renamed {
    pub server_name: String,
    pub attempt: Attempt,
}

impl Hellos {
    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        let renamed = self.renamed.as_ref().map(|renamed| &renamed.attempt);
        [&self.usual, &self.small_segments, &self.classical].into_iter().chain(renamed)
    }
}

pub async fn experiment(
    prober: &impl Prober,
    address: IpAddr,
    endpoint: &Arc<Endpoint>,
    other_name: Option<String>,
) -> Hellos {
    let send =
        |hello| prober.dial(Dial { address, endpoint: endpoint.clone(), goal: Goal::Hello(hello) });
    let (usual, small_segments, classical) = tokio::join!(
        send(Hello::default()),
        send(Hello { mss: Some(SMALL_MSS), ..Hello::default() }),
        send(Hello { classical: true, ..Hello::default() }),
    );
    let mut hellos = Hellos { address, usual, small_segments, classical, renamed: None };
    if let Some(server_name) = other_name
        && hellos.attempts().all(|attempt| attempt.opened && !attempt.got_through_tls())
    {
        let hello = Hello { classical: true, server_name: Some(server_name.clone()), mss: None };
        let (usual, attempt) = tokio::join!(send(Hello::default()), send(hello));
        hellos.usual = usual;
        hellos.renamed = Some(Renamed { server_name, attempt });
    }
    hellos
}
