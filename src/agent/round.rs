//! Lanes that start together. Those that need the same lookup or connection share one.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::roster::{LaneKey, Roster};
use crate::dns::{Lookup, Resolver, Retries};
use crate::plan::Endpoint;
use crate::probe::{Attempt, Dial, Goal, Prober};

/// The last part of each key tells a deliberate repeat from a duplicate.
type LookupKey = (Arc<str>, String, bool, u8);
type DialKey = (IpAddr, Arc<Endpoint>, bool, u8);

pub struct Round<P> {
    pub prober: Arc<P>,
    pub roster: Arc<Roster>,
    pub started: Instant,
    lookups: Flights<LookupKey, Lookup>,
    dials: Flights<DialKey, Attempt>,
}

impl<P> Round<P> {
    pub fn new(prober: Arc<P>, roster: Arc<Roster>) -> Arc<Self> {
        Arc::new(Self {
            prober,
            roster,
            started: Instant::now(),
            lookups: Flights(Mutex::default()),
            dials: Flights(Mutex::default()),
        })
    }
}

struct Flights<K, V>(Mutex<BTreeMap<K, Arc<OnceCell<Arc<V>>>>>);

impl<K: Ord, V> Flights<K, V> {
    async fn share(&self, key: K, work: impl Future<Output = V>) -> Used<V> {
        let cell =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let mut is_own = false;
        let value = cell.get_or_init(|| async {
            is_own = true;
            Arc::new(work.await)
        });
        Used { value: value.await.clone(), is_own, is_deep: false }
    }
}

/// An observation that a pass made use of.
pub struct Used<T> {
    pub value: Arc<T>,
    /// This pass made it. Counters that are not by lane count it only then.
    pub is_own: bool,
    /// A walk, or an attempt that goes beyond connecting.
    pub is_deep: bool,
}

#[derive(Default)]
pub struct Ledger {
    pub lookups: Vec<Used<Lookup>>,
    pub attempts: Vec<Used<Attempt>>,
}

/// One lane's way to the network during a round.
pub struct Access<'a, P> {
    pub round: &'a Round<P>,
    pub key: &'a LaneKey,
    resolver: &'a Resolver,
    ledger: Mutex<Ledger>,
}

impl<'a, P: Prober> Access<'a, P> {
    pub fn new(round: &'a Round<P>, key: &'a LaneKey, resolver: &'a Resolver) -> Self {
        Self { round, key, resolver, ledger: Mutex::default() }
    }

    pub fn into_ledger(self) -> Ledger {
        self.ledger.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn lookup(&self, name: &str, retries: Retries, repeat: u8) -> Arc<Lookup> {
        let key = (self.key.policy.clone(), name.to_owned(), retries == Retries::Never, repeat);
        let work = self.round.prober.lookup(self.resolver, name, retries);
        let used = self.round.lookups.share(key, work).await;
        let lookup = used.value.clone();
        let is_deep = name == self.key.endpoint.first_hop().0;
        self.note(|ledger| ledger.lookups.push(Used { is_deep, ..used }));
        lookup
    }

    pub async fn dial(&self, address: IpAddr, is_deep: bool, repeat: u8) -> Arc<Attempt> {
        let endpoint = self.key.endpoint.clone();
        let key = (address, endpoint.clone(), is_deep, repeat);
        let goal = if is_deep { Goal::Exchange } else { Goal::Connect };
        let work = async { self.round.prober.dial(Dial { address, endpoint, goal }).await };
        let used = self.round.dials.share(key, work).await;
        let attempt = used.value.clone();
        self.note(|ledger| ledger.attempts.push(Used { is_deep, ..used }));
        attempt
    }

    fn note(&self, write: impl FnOnce(&mut Ledger)) {
        write(&mut self.ledger.lock().unwrap_or_else(PoisonError::into_inner));
    }
}
