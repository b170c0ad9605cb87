about: Connections open only when the SYN is sent again.
source: https://github.com/aws/amazon-vpc-cni-k8s/issues/1040
config: {targets: [sts, kms], timeout: 4s}
firewall: ["ip daddr $internet tcp sport != @seen add @seen { tcp sport } drop"]
expect:
  ok: [sts]
  findings: [{cause: connection_loss, status: degraded, targets: [kms], evidence: [SYN]}]
