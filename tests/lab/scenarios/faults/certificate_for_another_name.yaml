about: A trusted certificate that does not cover the host.
config: {targets: [sts, kms]}
vpc: {servers: [{at: 203.0.113.30, certificate: otherName}]}
expect:
  exit: 1
  ok: [sts]
  findings:
    - cause: wrong_certificate
      status: failed
      targets: [kms]
      evidence: [ingress.corp.example, kms.eu-central-1.amazonaws.com]
