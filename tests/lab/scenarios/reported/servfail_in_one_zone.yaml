about: This zone's resolver fails every name, and CoreDNS runs in another zone.
source: https://github.com/awslabs/amazon-eks-ami/issues/1150
config: {targets: [sqs, kms]}
vpc: {resolvers: {10.0.0.2: {names: {"*": servfail}}}}
expect:
  exit: 1
  ok: [sqs/ClusterFirst, kms/ClusterFirst]
  findings:
    - cause: upstream_dns_failing
      status: failed
      targets: [sqs, kms]
      policies: [Default]
      evidence: [10.0.0.2, SERVFAIL]
