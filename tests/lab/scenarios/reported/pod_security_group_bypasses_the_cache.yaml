about: The node-local cache is silent for this pod, which has no API server to ask about kube-dns.
source: https://github.com/aws/amazon-vpc-cni-k8s/issues/1384
config: {targets: [sts]}
clusterDns: 169.254.20.10
firewall: [ip daddr 169.254.20.10 drop]
expect:
  exit: 1
  ok: [sts/Default]
  findings:
    - cause: cluster_dns_unreachable
      status: failed
      targets: [sts]
      policies: [ClusterFirst]
      evidence: [169.254.20.10]
