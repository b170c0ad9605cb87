//! All that talks to the Kubernetes API.

mod api;
pub mod caller;
mod cluster_dns;
mod events;
pub mod explain;
pub mod fleet;
mod node;

pub use api::Api;
pub use cluster_dns::{ClusterDns, Replica};
pub use events::NodeEvents;
pub use node::NodeFacts;
