about: Both families are probed where both are routed, and a name may have IPv6 alone.
config: {targets: [kms, sqs]}
ipv6: true
vpc:
  names:
    kms.eu-central-1.amazonaws.com: [203.0.113.30, "2001:db8:a::30"]
    sqs.eu-central-1.amazonaws.com: ["2001:db8:a::40"]
expect:
  ok: [kms, sqs]
  results: {kms: {addresses: [{status: ok}, {status: ok}]}}
