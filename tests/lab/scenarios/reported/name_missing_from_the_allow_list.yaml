about: The firewall drops hellos for one name, and passes another to the same address.
source: https://github.com/aws/aws-cdk/issues/26289
config: {targets: [kms, sqs]}
vpc: {servers: [{name: sqs.eu-central-1.amazonaws.com, hello: stall}]}
expect:
  exit: 1
  ok: [kms]
  findings:
    - {cause: sni_blocked, status: failed, targets: [sqs], remedy: [sqs.eu-central-1.amazonaws.com]}
