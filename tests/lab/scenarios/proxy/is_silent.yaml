about: The proxy's address is dead, which is one finding for all that it carries.
config: {targets: [sts, kms]}
env: {HTTPS_PROXY: "http://alice:hunter2-secret@10.0.0.31:3128"}
secrets: [hunter2-secret, YWxpY2U6aHVudGVyMi1zZWNyZXQ]
firewall: [ip daddr 10.0.0.31 drop]
expect:
  exit: 1
  findings: [{cause: proxy_unreachable, status: failed, targets: [sts, kms], evidence: [10.0.0.31]}]
  prints: [proxy_unreachable]
