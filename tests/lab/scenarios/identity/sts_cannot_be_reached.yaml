about: A network fault on the way to STS is no identity fault.
config: {targets: [sts], identity: {irsa: true}}
serviceAccount: system:serviceaccount:shop:cart
firewall: ["ip daddr { 10.0.10.11, 10.0.11.11 } drop"]
expect:
  exit: 1
  findings: [{cause: private_endpoint_blocked, status: failed, targets: [sts, irsa]}]
