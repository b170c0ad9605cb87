about: The firewall rules on the first segment, and drops a handshake record that does not fit in it.
source: https://github.com/aws/amazon-vpc-cni-k8s/issues/3311
config: {targets: [sts, kms, sqs]}
firewall: ["ip daddr $internet tcp dport 443 @ih,0,16 0x1603 @ih,24,16 > 1000 drop"]
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: large_hello_dropped, status: failed, targets: [kms, sqs], remedy: [firewall]}]
