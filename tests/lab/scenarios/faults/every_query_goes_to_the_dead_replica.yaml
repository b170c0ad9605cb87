about: The Service sends this node's queries to one replica, which is dead.
config: {targets: [sts, ec2]}
kubeDns: {replicas: [10.0.8.53, 10.0.9.53]}
dnat: [ip daddr $cluster_dns dnat ip to 10.0.8.53]
firewall: [ip daddr 10.0.8.53 drop]
expect:
  exit: 1
  ok: [sts/Default, ec2/Default]
  findings:
    - cause: dns_replica_unreachable
      status: failed
      targets: [sts, ec2]
      policies: [ClusterFirst]
      evidence: [coredns-1, node-1]
