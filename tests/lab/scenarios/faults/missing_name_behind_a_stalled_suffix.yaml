about: A stalled suffix ends the walk, and hides that one of the names does not exist.
config: {targets: [sts, kms], dns: {timeout: 3s, policies: [ClusterFirst]}}
vpc: {names: {"*.eu-central-1.compute.internal": silent, kms.eu-central-1.amazonaws.com: nxdomain}}
expect:
  exit: 1
  findings:
    - {cause: name_not_found, status: failed, targets: [kms], policies: [ClusterFirst]}
    - {cause: search_domain_broken, status: failed, targets: [sts], policies: [ClusterFirst]}
