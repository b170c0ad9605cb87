about: One address dies, then the other, and then both come back.
config: {targets: [sts, ec2]}
steps:
  - expect: {ok: [sts, ec2]}
  - firewall: [ip daddr 10.0.11.12 drop]
    expect:
      ok: [sts]
      findings: [{cause: address_unreachable, status: degraded, targets: [ec2]}]
  - firewall: ["ip daddr { 10.0.10.12, 10.0.11.12 } drop"]
    expect:
      ok: [sts]
      findings: [{cause: private_endpoint_blocked, status: failed, targets: [ec2]}]
  - expect: {ok: [sts, ec2]}
