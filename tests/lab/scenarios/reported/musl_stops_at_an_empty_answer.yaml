about: A search domain answers missing names with no records, which musl takes as final.
source: https://github.com/kubernetes/dns/issues/119
config: {targets: [sts], dns: {client: musl}}
vpc: {names: {"*.eu-central-1.compute.internal": []}}
expect:
  exit: 1
  ok: [sts/Default]
  findings:
    - cause: search_domain_broken
      status: failed
      targets: [sts]
      policies: [ClusterFirst]
      evidence: [eu-central-1.compute.internal]
