//! All that talks to the Kubernetes API.

mod api;
mod cluster_dns;
mod events;
mod node;

pub use api::Api;
pub use cluster_dns::{ClusterDns, Replica};
pub use events::NodeEvents;
pub use node::NodeFacts;
