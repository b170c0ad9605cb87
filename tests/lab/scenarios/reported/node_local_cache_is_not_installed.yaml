about: Pods are given the cache's address, where nothing listens yet.
source: https://github.com/aws/karpenter-provider-aws/issues/1899
config: {targets: [sts]}
kubeDns: {replicas: [10.0.8.53]}
clusterDns: 169.254.20.10
expect:
  exit: 1
  ok: [sts/Default]
  findings:
    - cause: wrong_cluster_dns
      status: failed
      targets: [sts]
      policies: [ClusterFirst]
      evidence: [169.254.20.10, 172.20.0.10]
