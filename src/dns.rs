//! DNS as a pod's client does it: resolv.conf, the kubelet's rules, the search walk, the wire.

mod lookup;

pub use lookup::{Answer, Lookup, LookupFailure, Outcome, Query, RecordType, Transport};
