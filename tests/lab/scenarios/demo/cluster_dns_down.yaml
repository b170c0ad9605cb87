demo: cluster-dns-down
expect:
  exit: 1
  ok: [sts/Default, ec2/Default, ecr/Default, s3/Default]
  findings:
    - cause: cluster_dns_unreachable
      status: failed
      targets: [sts, ec2, ecr, s3]
      policies: [ClusterFirst]
      evidence: [172.20.0.10, Default]
      remedy: [CoreDNS, "dnsPolicy: Default"]
  results:
    sts/ClusterFirst: {phase: dns, reason: timeout, path: none}
