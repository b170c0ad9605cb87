about: A forwarder fails AAAA queries. Go would go on with the A records, and musl does not.
config: {targets: [sts, kms], dns: {client: musl}}
vpc: {names: {kms.eu-central-1.amazonaws.com: {onlyA: [203.0.113.30]}}}
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: name_lookup_failed, status: failed, targets: [kms], evidence: [AAAA]}]
