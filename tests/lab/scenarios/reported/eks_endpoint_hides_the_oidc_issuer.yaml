about: The EKS endpoint's private zone owns every name beneath it, and has no oidc record.
source: https://github.com/terraform-aws-modules/terraform-aws-eks/issues/2992
config: {targets: [sts, {name: issuer, url: "https://oidc.eks.eu-central-1.amazonaws.com"}]}
vpc: {names: {eks.eu-central-1.amazonaws.com: [10.0.10.20, 10.0.11.20]}}
expect:
  exit: 1
  ok: [sts]
  findings:
    - cause: private_zone_shadow
      status: failed
      targets: [issuer]
      evidence: [oidc.eks.eu-central-1.amazonaws.com, " eks.eu-central-1.amazonaws.com"]
