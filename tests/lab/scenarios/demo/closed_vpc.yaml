demo: closed-vpc
expect:
  exit: 1
  ok: [sts, ecr-registry, s3]
  findings:
    - {cause: private_endpoint_blocked, status: failed, targets: [ecr], remedy: [security group]}
    - {cause: global_endpoint_unreachable, status: failed, targets: [sts-global]}
    - {cause: no_public_egress, status: failed, targets: [eks]}
    - {cause: address_unreachable, status: degraded, targets: [ec2], evidence: [10.0.11.12]}
  results:
    sts-global:
      path: public
      addresses: [{address: 203.0.113.10, status: failed, phase: connect, reason: timeout}]
  prints: [private_endpoint_blocked, sts-global, ClusterFirst, Default]
