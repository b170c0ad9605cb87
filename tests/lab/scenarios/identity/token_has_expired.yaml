about: Under `run`, STS rejects the token and quotes it, and no route or log line repeats it.
config: {targets: [sts], identity: {irsa: true}}
serviceAccount: system:serviceaccount:shop:cart
vpc: {servers: [{stsError: ExpiredTokenException}]}
steps:
  - expect:
      tokenSent: true
      ok: [sts]
      findings:
        - {cause: identity_token_rejected, status: failed, targets: [irsa], evidence: [ExpiredToken]}
