about: A new endpoint captures the name for the whole VPC, and its security group omits the nodes.
source: https://github.com/terraform-aws-modules/terraform-aws-eks/issues/3113
config: {targets: [sts, kms]}
firewall: ["ip daddr { 10.0.10.30, 10.0.11.30 } drop"]
steps:
  - expect: {ok: [sts, kms]}
  - vpc: {names: {kms.eu-central-1.amazonaws.com: [10.0.10.30, 10.0.11.30]}}
    expect:
      ok: [sts]
      findings:
        - cause: private_endpoint_blocked
          status: failed
          targets: [kms]
          evidence: [10.0.10.30]
          remedy: [security group]
