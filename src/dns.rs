//! DNS as a pod's client does it: resolv.conf, the kubelet's rules, the search walk, the wire.

mod exchange;
mod glibc;
mod go;
mod hosts;
mod journal;
pub mod kubelet;
mod lookup;
mod message;
mod musl;
mod policies;
mod resolv_conf;
mod resolver;
mod search;
mod tuning;

pub use hosts::Hosts;
pub use lookup::{Answer, Lookup, LookupFailure, Outcome, Query, RecordType, Transport};
pub use policies::{Policies, Policy, policies};
pub use resolv_conf::{PORT, ResolvConf, ResolvConfError, is_stub, server_text};
pub use resolver::{Resolver, Retries};
pub use search::absolute;
