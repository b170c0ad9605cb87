about: The node's clock is ahead of AWS's by more than a signature allows.
source: https://github.com/aws/amazon-ecs-agent/issues/1513
config: {targets: [sts, ec2]}
vpc: {servers: [{clock: -330}]}
expect:
  findings: [{cause: clock_skew, status: degraded, targets: [sts, ec2], evidence: [ahead|behind]}]
