about: Only IPv6 leaves the subnet. The usual name has no AAAA record, and the dual-stack name has.
source: https://github.com/awslabs/amazon-eks-ami/issues/1380
config: {targets: [ec2, {name: ec2-dual, service: ec2, dualStack: true}]}
ipv6: true
vpc:
  names:
    ec2.eu-central-1.amazonaws.com: [203.0.113.12]
    ec2.eu-central-1.api.aws: [203.0.113.14, "2001:db8:a::14"]
firewall: [ip daddr $internet drop]
expect:
  exit: 1
  findings:
    - {cause: destination_blocked, status: failed, targets: [ec2]}
    - {cause: address_unreachable, status: degraded, targets: [ec2-dual], evidence: [203.0.113.14]}
