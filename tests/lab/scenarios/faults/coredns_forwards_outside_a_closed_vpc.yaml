about: The same, where the public address cannot be reached.
config: {targets: [sts]}
vpc: {resolvers: {172.20.0.10: {names: {sts.eu-central-1.amazonaws.com: [203.0.113.11]}}}}
firewall: [ip daddr $internet drop]
expect:
  exit: 1
  ok: [sts/Default]
  findings: [{cause: dns_answers_differ, status: failed, targets: [sts], policies: [ClusterFirst]}]
