about: Every public address goes silent at once, after it has worked, and comes back.
source: https://status.thepluginpeople.com/incidents/3ynd7s2x5mqq
config: {targets: [sts, s3, eks, kms]}
steps:
  - expect: {ok: [sts, s3, eks, kms]}
  - firewall: [ip daddr $internet drop]
    expect:
      ok: [sts, s3]
      findings:
        - {cause: no_public_egress, status: failed, targets: [eks, kms], evidence: [worked], remedy: [NAT]}
  - expect: {ok: [sts, s3, eks, kms]}
