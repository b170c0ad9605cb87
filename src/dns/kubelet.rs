//! The rules by which the kubelet writes a pod's resolv.conf.

use std::collections::HashSet;
use std::hash::Hash;
use std::net::SocketAddr;

use super::resolv_conf::{MAX_NAMESERVERS, ResolvConf};
use crate::plan::{DnsPolicy, PolicySpec};

const MAX_SEARCH_DOMAINS: usize = 32;
const MAX_SEARCH_CHARS: usize = 2048;
const MAX_DOMAIN_CHARS: usize = 253;

/// What a pod's file starts from, before its `dnsConfig`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Cluster,
    Node,
    Empty,
}

impl Base {
    pub fn of(policy: DnsPolicy, host_network: bool) -> Self {
        match policy {
            DnsPolicy::ClusterFirst if host_network => Self::Node,
            DnsPolicy::ClusterFirst | DnsPolicy::ClusterFirstWithHostNet => Self::Cluster,
            DnsPolicy::Default => Self::Node,
            DnsPolicy::None => Self::Empty,
        }
    }
}

/// A kubelet's DNS settings.
#[derive(Clone, Copy, Debug)]
pub struct Kubelet<'a> {
    /// The file that its `resolvConf` names.
    pub node: &'a ResolvConf,
    pub cluster_dns: &'a [SocketAddr],
    pub cluster_domain: &'a str,
}

impl Kubelet<'_> {
    /// The file of a pod in `namespace`. An unset `host_network` is false, as in a pod spec.
    pub fn resolv_conf(&self, namespace: &str, pod: &PolicySpec) -> ResolvConf {
        let base = match Base::of(pod.dns_policy, pod.host_network.unwrap_or(false)) {
            Base::Cluster if !self.cluster_dns.is_empty() => self.cluster_base(namespace),
            Base::Cluster | Base::Node => self.node.clone(),
            Base::Empty => ResolvConf::default(),
        };
        apply_dns_config(base, pod)
    }

    pub(super) fn cluster_base(&self, namespace: &str) -> ResolvConf {
        let search = match self.cluster_domain.trim_end_matches('.') {
            "" => self.node.search.clone(),
            domain => {
                let own =
                    [format!("{namespace}.svc.{domain}"), format!("svc.{domain}"), domain.into()];
                distinct(own.iter().chain(&self.node.search))
            }
        };
        ResolvConf {
            nameservers: self.cluster_dns.to_vec(),
            search,
            options: vec!["ndots:5".into()],
        }
    }
}

/// Merges a pod's `dnsConfig` into the file of its policy, then trims that to the kubelet's limits.
pub fn apply_dns_config(mut conf: ResolvConf, pod: &PolicySpec) -> ResolvConf {
    if !(pod.nameservers.is_empty() && pod.searches.is_empty() && pod.options.is_empty()) {
        let searches = pod.searches.iter().map(|domain| domain.trim_end_matches('.').to_owned());
        conf.search.extend(searches.filter(|domain| !domain.is_empty()));
        conf.search = distinct(&conf.search);
        conf.nameservers = distinct(conf.nameservers.iter().chain(&pod.nameservers));
        pod.options.iter().for_each(|option| conf.set_option(option));
    }
    conf.nameservers.truncate(MAX_NAMESERVERS);
    conf.search.truncate(MAX_SEARCH_DOMAINS);
    conf.search.retain(|domain| domain.len() <= MAX_DOMAIN_CHARS);
    while conf.search.join(" ").len() > MAX_SEARCH_CHARS {
        conf.search.pop();
    }
    conf
}

fn distinct<'a, T: Clone + Eq + Hash + 'a>(items: impl IntoIterator<Item = &'a T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(*item)).cloned().collect()
}
