about: One name gets silence. No other target shows that the resolvers work, so the agent must ask.
config: {targets: [kms]}
vpc: {names: {kms.eu-central-1.amazonaws.com: silent}}
expect:
  exit: 1
  findings: [{cause: name_lookup_failed, status: failed, targets: [kms]}]
