about: Connects keep working throughout, and must not clear a fault in TLS.
config: {targets: [kms, eks]}
steps:
  - expect: {ok: [kms, eks]}
  - vpc: {servers: [{name: eks.eu-central-1.amazonaws.com, hello: stall}]}
    expect:
      ok: [kms]
      findings: [{cause: sni_blocked, status: failed, targets: [eks]}]
  - expect: {ok: [kms, eks]}
