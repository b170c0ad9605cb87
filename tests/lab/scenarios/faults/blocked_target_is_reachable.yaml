about: The internet should be closed, and is open.
config: {targets: [sts, {service: kms, expect: blocked}]}
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: unexpectedly_reachable, status: failed, targets: [kms]}]
