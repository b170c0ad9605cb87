about: The firewall lets TCP open, and drops whatever follows.
config: {targets: [sts, kms]}
firewall: ["ip daddr $internet tcp dport 443 @ih,0,8 0x16 drop"]
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: tls_blocked, status: failed, targets: [kms]}]
