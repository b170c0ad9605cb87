about: The private zone is called ecr.api, and clients ask for api.ecr.
source: https://github.com/awslabs/landing-zone-accelerator-on-aws/issues/173
config: {targets: [sts, {service: ecr, expect: private}]}
vpc:
  names:
    api.ecr.eu-central-1.amazonaws.com: [203.0.113.13]
    ecr.api.eu-central-1.amazonaws.com: [10.0.10.13]
firewall: [ip daddr $internet drop]
expect:
  exit: 1
  ok: [sts]
  findings:
    - cause: no_public_egress
      status: failed
      targets: [ecr]
      remedy: [com.amazonaws.eu-central-1.ecr.api, private DNS]
