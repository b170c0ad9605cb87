demo: missing-endpoint
expect:
  exit: 1
  ok: [sts, ec2, s3]
  findings:
    - cause: no_public_egress
      status: failed
      targets: [eks]
      evidence: [eks.eu-central-1.amazonaws.com]
      remedy: [com.amazonaws.eu-central-1.eks, private DNS, NAT]
