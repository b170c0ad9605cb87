about: A dual-stack VPC endpoint has global IPv6 addresses, and a security group closes both families.
ipv6: true
config: {targets: [sts, ec2]}
vpc: {names: {ec2.eu-central-1.amazonaws.com: [10.0.10.12, "2001:db8:a::12"]}}
firewall: [ip daddr 10.0.10.12 drop, "ip6 daddr 2001:db8:a::12 drop"]
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: private_endpoint_blocked, status: failed, targets: [ec2]}]
