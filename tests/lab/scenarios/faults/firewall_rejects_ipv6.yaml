about: A plain `reject` of IPv6 is ICMPv6's port unreachable, and no reset.
ipv6: true
config: {targets: [sts, ec2]}
vpc: {names: {ec2.eu-central-1.amazonaws.com: [10.0.10.12, "2001:db8:a::12"]}}
firewall: ["ip6 daddr 2001:db8:a::12 reject"]
expect:
  ok: [sts]
  findings: [{cause: ipv6_unreachable, status: degraded, targets: [ec2]}]
