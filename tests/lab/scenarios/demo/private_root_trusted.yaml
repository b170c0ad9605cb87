demo: private-root-trusted
expect:
  ok: [sts, ec2]
  results:
    sts: {host: sts.enclave.example, path: private}
