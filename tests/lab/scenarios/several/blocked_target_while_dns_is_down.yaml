about: Without DNS the agent cannot tell whether the target is blocked.
config: {targets: [{service: kms, expect: blocked}]}
firewall: [ip daddr $internet drop, ip daddr $cluster_dns drop]
expect:
  ok: [kms/Default]
  findings:
    - {cause: cluster_dns_unreachable, status: unknown, targets: [kms], policies: [ClusterFirst]}
