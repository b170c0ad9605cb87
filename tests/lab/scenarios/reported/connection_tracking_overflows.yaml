about: Every new flow from the node fails at once. A client meets that first in DNS.
source: https://www.datadoghq.com/blog/engineering/grpc-dns-and-load-balancing-incident/
config: {targets: [sts, kms]}
steps:
  - expect: {ok: [sts, kms]}
  - firewall: [ip saddr 10.0.1.7 ct state new drop]
    expect:
      findings:
        - {cause: cluster_dns_unreachable, status: failed, targets: [sts, kms], policies: [ClusterFirst]}
        - {cause: upstream_dns_failing, status: failed, targets: [sts, kms], policies: [Default]}
  - expect: {ok: [sts, kms]}
