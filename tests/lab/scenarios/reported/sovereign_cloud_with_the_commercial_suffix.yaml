about: A client that does not know the partition uses amazonaws.com.
source: https://github.com/hashicorp/terraform-provider-aws/issues/44562
config:
  region: eusc-de-east-1
  targets: [sts, {name: old-sdk, url: "https://sts.eusc-de-east-1.amazonaws.com"}]
vpc: {names: {sts.eusc-de-east-1.amazonaws.eu: [203.0.113.11]}}
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: name_not_found, status: failed, targets: [old-sdk], remedy: [amazonaws.eu]}]
