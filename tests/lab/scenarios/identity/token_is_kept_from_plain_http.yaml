about: STS is overridden with an http URL, so the check cannot be made.
config: {targets: [kms], identity: {irsa: true}}
serviceAccount: system:serviceaccount:shop:cart
env: {AWS_ENDPOINT_URL_STS: "http://sts.eu-central-1.amazonaws.com"}
expect:
  ok: [kms]
  findings: [{cause: agent_fault, status: unknown, targets: [irsa], evidence: [TLS]}]
