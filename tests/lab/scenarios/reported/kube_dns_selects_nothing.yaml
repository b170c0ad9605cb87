about: CoreDNS runs, and the Service's selector matches none of its pods.
source: https://github.com/kubernetes-sigs/aws-ebs-csi-driver/issues/1318
config: {targets: [ec2]}
kubeDns: {replicas: []}
firewall: [ip daddr $cluster_dns reject]
expect:
  exit: 1
  ok: [ec2/Default]
  findings: [{cause: cluster_dns_unreachable, status: failed, targets: [ec2], policies: [ClusterFirst]}]
