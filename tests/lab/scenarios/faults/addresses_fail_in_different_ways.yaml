about: One address is silent and the other refuses. No rule fits, and the symptoms are still reported.
config: {targets: [sts, ec2]}
firewall: [ip daddr 10.0.10.12 drop, ip daddr 10.0.11.12 tcp dport 443 reject with tcp reset]
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: undiagnosed, status: failed, targets: [ec2]}]
  results:
    ec2:
      addresses: [{address: 10.0.10.12, reason: timeout}, {address: 10.0.11.12, reason: refused}]
