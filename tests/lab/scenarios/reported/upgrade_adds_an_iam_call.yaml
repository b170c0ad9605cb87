about: IAM's name is global and has no regional form to switch to.
source: https://github.com/aws/karpenter-provider-aws/issues/4985
config: {targets: [sts, iam]}
firewall: [ip daddr $internet drop]
expect:
  exit: 1
  ok: [sts]
  findings:
    - cause: no_public_egress
      status: failed
      targets: [iam]
      remedy: [com.amazonaws.iam, "!AWS_STS_REGIONAL_ENDPOINTS"]
