about: Every connection is redirected to a mesh's proxy, which reads the hello and resets.
source: https://github.com/istio/istio/issues/12618
config: {targets: [sts, s3, kms]}
dnat: [tcp dport 443 dnat ip to 10.0.0.15]
vpc: {servers: [{at: 10.0.0.15, hello: reset}]}
expect:
  exit: 1
  findings: [{cause: tls_blocked, status: failed, targets: [sts, s3, kms], remedy: [mesh|sidecar]}]
