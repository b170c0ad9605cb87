about: Every address resets the SYN.
config: {targets: [sts, {name: vault, url: "https://vault.corp.example:8201"}]}
vpc: {names: {vault.corp.example: [10.0.20.5, 10.0.21.5]}}
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: connection_refused, status: failed, targets: [vault], evidence: ["8201"]}]
  results: {vault: {phase: connect, reason: refused}}
