about: Cluster DNS begins to swallow queries, and is restarted.
source: https://github.com/kubernetes-sigs/external-dns/issues/328
config: {targets: [sts, ec2, kms]}
steps:
  - expect: {ok: [sts, ec2, kms]}
  - vpc:
      resolvers:
        172.20.0.10:
          names: {"*": silent, "*.cluster.local": silent, kubernetes.default.svc.cluster.local: silent}
    expect:
      ok: [sts/Default, ec2/Default, kms/Default]
      findings:
        - {cause: cluster_dns_unreachable, status: failed, targets: [sts, ec2, kms], policies: [ClusterFirst]}
  - expect: {ok: [sts, ec2, kms]}
