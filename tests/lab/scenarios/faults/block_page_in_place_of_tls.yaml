about: A filter answers the hello with a page in plain HTTP.
config: {targets: [sts, kms]}
vpc: {servers: [{at: 203.0.113.0/24, hello: blockPage}]}
secrets: [Blocked by policy]
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: not_tls, status: failed, targets: [kms]}]
