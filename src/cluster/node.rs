//! What the agent's Node says about where it runs.

use std::collections::BTreeMap;

use kube::api::GetParams;
use kube::core::Request;
use serde::Deserialize;

use super::api::{Api, Call};
use crate::text::excerpt;

const ZONE: &[&str] = &["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"];
const REGION: &[&str] =
    &["topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"];
const ZONE_ID: &[&str] = &["topology.k8s.aws/zone-id"];
const NODE_POOL: &[&str] =
    &["eks.amazonaws.com/nodegroup", "karpenter.sh/nodepool", "alpha.eksctl.io/nodegroup-name"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeFacts {
    pub uid: Option<String>,
    pub zone: Option<String>,
    pub zone_id: Option<String>,
    pub region: Option<String>,
    pub node_pool: Option<String>,
}

impl NodeFacts {
    pub fn from_labels(uid: Option<String>, labels: &BTreeMap<String, String>) -> Self {
        let first = |keys: &[&str]| {
            let mut values = keys.iter().filter_map(|&key| labels.get(key));
            values.find(|value| !value.is_empty()).map(|value| excerpt(value))
        };
        Self {
            uid,
            zone: first(ZONE),
            zone_id: first(ZONE_ID),
            region: first(REGION),
            node_pool: first(NODE_POOL),
        }
    }
}

#[derive(Deserialize)]
struct Node {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    uid: Option<String>,
    labels: Option<BTreeMap<String, String>>,
}

impl Api {
    /// One read of the Node's metadata.
    pub async fn node(&self, name: &str) -> Result<NodeFacts, String> {
        let escaped: String = form_urlencoded::byte_serialize(name.as_bytes()).collect();
        let call = Call {
            // Version 0 lets the API server answer from its cache, and spares etcd a fleet's restart.
            request: Request::new("/api/v1/nodes").get_metadata(&escaped, &GetParams::any()),
            purpose: &format!("read the Node {}", excerpt(name)),
            rule: "`get` on `nodes` in a ClusterRole",
        };
        let Node { metadata } = self.call(call).await?;
        Ok(NodeFacts::from_labels(metadata.uid, &metadata.labels.unwrap_or_default()))
    }
}
