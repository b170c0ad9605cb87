about: No target works, so regional STS's name is the one to compare with.
config: {targets: [kms]}
vpc: {servers: [{name: kms.eu-central-1.amazonaws.com, hello: reset}]}
expect:
  exit: 1
  findings: [{cause: sni_blocked, status: failed, targets: [kms], evidence: [sts.eu-central-1.amazonaws.com]}]
