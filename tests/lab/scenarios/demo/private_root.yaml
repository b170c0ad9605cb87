demo: private-root
expect:
  exit: 1
  findings:
    - cause: untrusted_certificate
      status: failed
      targets: [sts, ec2]
      evidence: [Example Corp Private Root]
      remedy: [caBundle]
  results:
    ec2: {host: ec2.enclave.example}
  warnings: [ServiceOverride, ignores, Service = EC2, "!Service = STS"]
