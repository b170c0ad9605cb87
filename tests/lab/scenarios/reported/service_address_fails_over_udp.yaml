about: The Service's address is dead over UDP, and every replica answers when asked directly.
source: https://github.com/kubernetes/kubernetes/issues/93791
config: {targets: [sts]}
kubeDns: {replicas: [10.0.8.53, 10.0.9.53]}
firewall: [ip daddr $cluster_dns udp dport 53 drop]
expect:
  exit: 1
  ok: [sts/Default]
  findings:
    - cause: cluster_dns_unreachable
      status: failed
      targets: [sts]
      policies: [ClusterFirst]
      remedy: [kube-proxy]
