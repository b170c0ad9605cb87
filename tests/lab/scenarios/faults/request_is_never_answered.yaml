about: The handshake completes, and the server says no more.
config: {targets: [sts, kms]}
vpc: {servers: [{at: 203.0.113.30, request: stall}]}
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: no_http_reply, status: failed, targets: [kms]}]
  results: {kms: {phase: http, reason: timeout}}
