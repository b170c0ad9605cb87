about: One cause twice, for unrelated reasons, makes two findings.
config: {targets: [kms, sqs]}
vpc:
  servers:
    - {at: 203.0.113.30, certificate: privateRoot}
    - {at: 203.0.113.40, certificate: selfSigned}
expect:
  exit: 1
  findings:
    - {cause: untrusted_certificate, status: failed, targets: [kms], evidence: [Example Corp Private Root]}
    - {cause: untrusted_certificate, status: failed, targets: [sqs], evidence: ["!Example Corp"]}
