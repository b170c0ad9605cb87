about: A share of the queries goes to a replica whose node has failed.
source: https://github.com/kubernetes/kubernetes/issues/125467
config: {targets: [sts], dns: {timeout: 10s}}
kubeDns: {replicas: [10.0.8.53, 10.0.9.53]}
dnat:
  - ip daddr $cluster_dns numgen inc mod 9 == 4 dnat ip to 10.0.9.53
  - ip daddr $cluster_dns dnat ip to 10.0.8.53
firewall: [ip daddr 10.0.9.53 drop]
expect:
  ok: [sts/Default]
  findings:
    - cause: dns_replica_unreachable
      status: degraded
      targets: [sts]
      policies: [ClusterFirst]
      evidence: [10.0.9.53, coredns-2, node-2]
