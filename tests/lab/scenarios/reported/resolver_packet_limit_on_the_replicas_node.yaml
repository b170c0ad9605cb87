about: CoreDNS answers cluster names, and its own queries to the VPC's resolver are dropped.
source: https://github.com/coredns/coredns/issues/4327
config: {targets: [sts, ec2]}
vpc: {resolvers: {172.20.0.10: {names: {"*": silent}}}}
expect:
  exit: 1
  ok: [sts/Default, ec2/Default]
  findings:
    - cause: upstream_dns_failing
      status: failed
      targets: [sts, ec2]
      policies: [ClusterFirst]
      evidence: [kubernetes.default.svc.cluster.local]
