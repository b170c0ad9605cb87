about: REFUSED is no usable reply, even though it is prompt.
config: {targets: [sts]}
vpc:
  resolvers:
    172.20.0.10:
      names: {"*": refused, "*.cluster.local": refused, kubernetes.default.svc.cluster.local: refused}
expect:
  exit: 1
  ok: [sts/Default]
  findings: [{cause: cluster_dns_unreachable, status: failed, targets: [sts], policies: [ClusterFirst]}]
