about: Nothing listens on the proxy's port.
config: {targets: [kms]}
env: {https_proxy: "10.0.0.31:3129"}
expect:
  exit: 1
  findings: [{cause: proxy_unreachable, status: failed, targets: [kms], evidence: ["3129"]}]
