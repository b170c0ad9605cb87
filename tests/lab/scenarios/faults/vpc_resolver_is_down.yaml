about: The node's resolver is silent, and CoreDNS, which forwards to it, fails outside names.
config: {targets: [sts, ec2]}
vpc: {resolvers: {172.20.0.10: {names: {"*": servfail}}}}
firewall: [ip daddr $vpc_dns drop]
expect:
  exit: 1
  findings: [{cause: upstream_dns_failing, status: failed, targets: [sts, ec2]}]
