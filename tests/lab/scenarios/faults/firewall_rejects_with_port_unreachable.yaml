about: A plain `reject` gives a client the same error as a reset, and is none.
config: {targets: [sts, ec2]}
firewall: ["ip daddr { 10.0.10.12, 10.0.11.12 } reject"]
expect:
  exit: 1
  ok: [sts]
  findings:
    - {cause: private_endpoint_blocked, status: failed, targets: [ec2], evidence: [ICMP port unreachable]}
