about: The stalled suffix uses up the whole lookup's time, and a lower ndots avoids it.
config:
  targets: [sts]
  dns:
    timeout: 3s
    policies:
      - {dnsPolicy: ClusterFirst}
      - {name: ndots2, dnsPolicy: ClusterFirst, dnsConfig: {options: [{name: ndots, value: "2"}]}}
vpc: {names: {"*.eu-central-1.compute.internal": silent}}
expect:
  exit: 1
  ok: [sts/ndots2]
  findings:
    - {cause: search_domain_broken, status: failed, targets: [sts], policies: [ClusterFirst], remedy: [ndots]}
