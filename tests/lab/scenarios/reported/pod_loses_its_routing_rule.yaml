about: Nothing leaves the pod, so no finding may offer the other policy as one that works.
source: https://github.com/aws/amazon-vpc-cni-k8s/issues/1600
config: {targets: [sts]}
firewall: [ip saddr 10.0.1.7 drop]
expect:
  exit: 1
  findings:
    - cause: cluster_dns_unreachable
      status: failed
      targets: [sts]
      policies: [ClusterFirst]
      remedy: ["!dnsPolicy: Default"]
    - {cause: upstream_dns_failing, status: failed, targets: [sts], policies: [Default]}
