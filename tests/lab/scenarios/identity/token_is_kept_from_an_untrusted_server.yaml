about: STS's certificate does not verify, so the token stays at home.
config: {targets: [kms], identity: {irsa: true}}
serviceAccount: system:serviceaccount:shop:cart
vpc: {servers: [{name: sts.eu-central-1.amazonaws.com, certificate: privateRoot}]}
expect:
  exit: 1
  ok: [kms]
  findings: [{cause: untrusted_certificate, status: failed, targets: [irsa]}]
