about: The hello arrives, and the server's large reply is lost.
source: https://github.com/aws/amazon-vpc-cni-k8s/issues/356
config: {targets: [sts, kms]}
mtu: 9001
firewall: [ip daddr 10.0.1.7 meta length > 1300 drop]
expect:
  exit: 1
  findings: [{cause: mtu_black_hole, status: failed, targets: [sts, kms]}]
