about: One suffix's servers never answer. Go waits them out and goes on.
config: {targets: [sts, ec2], dns: {timeout: 10s}}
vpc: {names: {"*.eu-central-1.compute.internal": silent}}
expect:
  ok: [sts/Default, ec2/Default]
  findings:
    - cause: search_domain_broken
      status: degraded
      targets: [sts, ec2]
      policies: [ClusterFirst]
      evidence: [eu-central-1.compute.internal]
