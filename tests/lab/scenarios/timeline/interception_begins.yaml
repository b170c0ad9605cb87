about: Both addresses change their certificate at once, though deep probes visit them in turn.
config: {targets: [sts]}
steps:
  - expect: {ok: [sts]}
  - vpc: {servers: [{certificate: privateRoot}]}
    expect:
      findings: [{cause: untrusted_certificate, status: failed, targets: [sts]}]
  - expect: {ok: [sts]}
