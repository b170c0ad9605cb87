about: CoreDNS loses its upstream, and gets it back.
config: {targets: [sts, ec2]}
steps:
  - expect: {ok: [sts, ec2]}
  - vpc: {resolvers: {172.20.0.10: {names: {"*": silent}}}}
    expect:
      ok: [sts/Default, ec2/Default]
      findings:
        - {cause: upstream_dns_failing, status: failed, targets: [sts, ec2], policies: [ClusterFirst]}
  - expect: {ok: [sts, ec2]}
