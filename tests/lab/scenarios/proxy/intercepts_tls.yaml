about: The tunnel opens, and the certificate inside it is the proxy's own.
config: {targets: [kms]}
env: {HTTPS_PROXY: "http://10.0.0.31:3128"}
vpc: {servers: [{at: 10.0.0.31, certificate: privateRoot}]}
expect:
  exit: 1
  findings:
    - {cause: untrusted_certificate, status: failed, targets: [kms], evidence: [Example Corp Private Root]}
