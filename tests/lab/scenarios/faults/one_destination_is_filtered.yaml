about: A firewall drops one public address and passes the others.
config: {targets: [kms, sqs]}
firewall: [ip daddr 203.0.113.40 drop]
expect:
  exit: 1
  ok: [kms]
  findings: [{cause: destination_blocked, status: failed, targets: [sqs], evidence: [kms]}]
