about: The certificate's last day has passed.
config: {targets: [sts, kms]}
vpc: {servers: [{at: 203.0.113.30, certificate: expired}]}
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: certificate_expired, status: failed, targets: [kms], evidence: ["2024-03-01"]}]
