about: Light probes ask the absolute name only, and must not clear a fault in the search walk.
config: {targets: [sts]}
steps:
  - expect: {ok: [sts]}
  - vpc:
      names: {"*.eu-central-1.compute.internal": [10.0.20.1]}
      servers: [{at: 10.0.20.1, certificate: selfSigned}]
    expect:
      ok: [sts/Default]
      findings: [{cause: search_domain_capture, status: failed, targets: [sts], policies: [ClusterFirst]}]
  - expect: {ok: [sts]}
