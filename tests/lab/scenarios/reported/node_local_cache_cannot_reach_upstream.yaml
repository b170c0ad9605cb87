about: The cache forwards over TCP, which stalls, so it fails every name outside the cluster.
source: https://github.com/aws/amazon-vpc-cni-k8s/issues/595
config: {targets: [sts]}
clusterDns: 169.254.20.10
vpc:
  resolvers:
    169.254.20.10:
      names:
        kubernetes.default.svc.cluster.local: [172.20.0.1]
        "*.cluster.local": nxdomain
        "*": servfail
expect:
  exit: 1
  ok: [sts/Default]
  findings: [{cause: upstream_dns_failing, status: failed, targets: [sts], policies: [ClusterFirst]}]
