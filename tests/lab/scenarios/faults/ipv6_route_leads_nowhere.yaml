about: The pod has an IPv6 route, and nothing comes back along it.
config: {targets: [sts, kms]}
ipv6: true
vpc: {names: {kms.eu-central-1.amazonaws.com: [203.0.113.30, "2001:db8:a::30"]}}
firewall: [meta nfproto ipv6 drop]
expect:
  ok: [sts]
  findings: [{cause: ipv6_unreachable, status: degraded, targets: [kms], evidence: ["2001:db8:a::30"]}]
