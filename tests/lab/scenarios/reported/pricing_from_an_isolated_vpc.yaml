about: An optional target fails, which is reported and leaves the exit code at 0.
source: https://github.com/aws/karpenter-provider-aws/pull/2503
config: {targets: [ec2, {service: pricing, required: false}]}
vpc: {names: {api.pricing.eu-central-1.amazonaws.com: [203.0.113.72]}}
firewall: [ip daddr $internet drop]
expect:
  ok: [ec2]
  findings: [{cause: no_public_egress, status: failed, targets: [pricing]}]
