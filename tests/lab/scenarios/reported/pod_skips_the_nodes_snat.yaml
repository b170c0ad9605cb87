about: The pod's own address leaves the VPC untranslated. An STS endpoint mends only STS.
source: https://github.com/aws/amazon-vpc-cni-k8s/issues/2912
config: {targets: [sts, dynamodb]}
firewall: ["ip saddr 10.0.1.7 ip daddr { $internet, 198.51.100.0/24 } drop"]
expect:
  exit: 1
  ok: [sts]
  findings:
    - cause: no_public_egress
      status: failed
      targets: [dynamodb]
      remedy: [com.amazonaws.eu-central-1.dynamodb, gateway]
