about: A name that should be public leads to an endpoint.
config: {targets: [{service: sts, expect: public}]}
expect:
  findings: [{cause: unexpected_path, status: degraded, targets: [sts]}]
