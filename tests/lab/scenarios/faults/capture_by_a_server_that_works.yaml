about: The captured name reaches a server with a valid certificate, and is still the wrong one.
config: {targets: [sts]}
vpc: {names: {"*.eu-central-1.compute.internal": [10.0.20.1]}}
expect:
  exit: 1
  ok: [sts/Default]
  findings: [{cause: search_domain_capture, status: failed, targets: [sts], policies: [ClusterFirst]}]
