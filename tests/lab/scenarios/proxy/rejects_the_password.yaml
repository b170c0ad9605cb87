about: The proxy answers 407, and the password shows nowhere.
config: {targets: [sts, kms]}
env: {HTTPS_PROXY: "http://alice:hunter2-secret@10.0.0.31:3128"}
secrets: [hunter2-secret, YWxpY2U6aHVudGVyMi1zZWNyZXQ]
vpc: {servers: [{at: 10.0.0.31, login: "alice:another"}]}
expect: &denied
  exit: 1
  findings: [{cause: proxy_denied, status: failed, targets: [sts, kms], evidence: ["407"]}]
  prints: [proxy_denied]
steps: [{expect: *denied}]
