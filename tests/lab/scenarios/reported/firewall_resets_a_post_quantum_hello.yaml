about: The same firewall, set to reject.
source: https://github.com/aws/amazon-vpc-cni-k8s/issues/3311
config: {targets: [sts, kms]}
vpc: {servers: [{at: 203.0.113.0/24, largeHello: reset}]}
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: large_hello_dropped, status: failed, targets: [kms]}]
