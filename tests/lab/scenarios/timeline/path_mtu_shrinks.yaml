about: A new hop drops large packets, and is mended.
config: {targets: [sts, kms]}
steps:
  - expect: {ok: [sts, kms]}
  - firewall: [meta length > 1200 drop]
    expect:
      findings: [{cause: mtu_black_hole, status: failed, targets: [sts, kms]}]
  - expect: {ok: [sts, kms]}
