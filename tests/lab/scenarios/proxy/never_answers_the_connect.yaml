about: The proxy accepts connections and hangs.
config: {targets: [sts, kms]}
env: {HTTPS_PROXY: "http://10.0.0.31:3128"}
vpc: {servers: [{at: 10.0.0.31, request: stall}]}
expect:
  exit: 1
  findings: [{cause: proxy_unreachable, status: failed, targets: [sts, kms]}]
