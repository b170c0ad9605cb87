about: A dead first nameserver slows both targets, and is not why one of them fails.
config: {targets: [sts, ec2], dns: {policies: [{dnsPolicy: Default}]}}
files: {node.conf: "nameserver 10.0.0.3\nnameserver 10.0.0.2\noptions timeout:2\n"}
firewall: ["ip daddr { 10.0.0.3, 10.0.10.12, 10.0.11.12 } drop"]
expect:
  exit: 1
  findings:
    - {cause: nameserver_unreachable, status: degraded, targets: [sts]}
    - {cause: private_endpoint_blocked, status: failed, targets: [ec2]}
