about: CoreDNS asks a public resolver, so its clients bypass the endpoint.
config: {targets: [sts, kms]}
vpc: {resolvers: {172.20.0.10: {names: {sts.eu-central-1.amazonaws.com: [203.0.113.11]}}}}
expect:
  ok: [kms, sts/Default]
  findings:
    - {cause: dns_answers_differ, status: degraded, targets: [sts], policies: [ClusterFirst], evidence: [Default]}
