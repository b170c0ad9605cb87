about: Nothing fails, and the traffic bypasses the endpoint through the NAT gateway.
source: https://github.com/bottlerocket-os/bottlerocket/issues/3064
config: {targets: [{service: ec2, expect: private}]}
vpc: {names: {ec2.eu-central-1.amazonaws.com: [203.0.113.12]}}
expect:
  findings: [{cause: unexpected_path, status: degraded, targets: [ec2], remedy: [private DNS]}]
