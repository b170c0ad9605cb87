about: The certificate's first day is to come, as on a node whose clock is years behind.
config: {targets: [kms]}
vpc: {servers: [{certificate: notYetValid}]}
expect:
  exit: 1
  findings:
    - {cause: certificate_expired, status: failed, targets: [kms], evidence: ["2124-03-01"], remedy: [clock]}
