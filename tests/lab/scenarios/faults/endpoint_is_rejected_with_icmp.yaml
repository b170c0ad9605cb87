about: An ICMP error counts as silence.
config: {targets: [sts, ec2]}
firewall: ["ip daddr { 10.0.10.12, 10.0.11.12 } reject with icmp type host-unreachable"]
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: private_endpoint_blocked, status: failed, targets: [ec2]}]
