about: The policy admits the address that it saw in cluster DNS's answer, and no other.
source: https://github.com/cilium/cilium/issues/20650
config: {targets: [sqs, kms]}
vpc: {resolvers: {172.20.0.10: {names: {sqs.eu-central-1.amazonaws.com: [203.0.113.41]}}}}
firewall: [ip daddr 203.0.113.40 drop]
expect:
  exit: 1
  ok: [kms, sqs/ClusterFirst]
  findings: [{cause: destination_blocked, status: failed, targets: [sqs], policies: [Default]}]
