demo: global-sts
expect:
  exit: 1
  ok: [sts, ec2]
  findings:
    - cause: global_endpoint_unreachable
      status: failed
      targets: [sts-global]
      evidence: [sts.amazonaws.com, sts.eu-central-1.amazonaws.com]
      remedy: [AWS_STS_REGIONAL_ENDPOINTS=regional, AWS_REGION=eu-central-1, ignore]
