about: An anonymous request is refused with or without the policy, so the path counts as healthy.
source: https://github.com/awsdocs/amazon-ecr-user-guide/issues/8
config:
  targets:
    - {name: layers, url: "https://prod-eu-central-1-starport-layer-bucket.s3.eu-central-1.amazonaws.com"}
vpc: {servers: [{status: 403}]}
expect:
  ok: [layers]
  results: {layers: {addresses: [{httpStatus: 403}, {httpStatus: 403}]}}
