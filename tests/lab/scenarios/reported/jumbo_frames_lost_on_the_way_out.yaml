about: The path carries less than the pod's MTU, and no ICMP message says so.
source: https://github.com/aws/amazon-vpc-cni-k8s/issues/356
config: {targets: [sts, kms]}
mtu: 9001
firewall: [ip daddr $internet meta length > 1300 drop]
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: mtu_black_hole, status: failed, targets: [kms], evidence: ["536"], remedy: [MTU]}]
  results: {kms: {phase: tls, reason: timeout}}
