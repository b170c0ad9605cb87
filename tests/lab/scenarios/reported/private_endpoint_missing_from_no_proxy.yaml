about: The proxy refuses to connect to a VPC endpoint, and passes a public name.
source: https://github.com/aws/amazon-vpc-cni-k8s/issues/49
config: {targets: [ec2, kms]}
env: {HTTPS_PROXY: "http://10.0.0.31:3128"}
vpc: {servers: [{at: 10.0.0.31, name: ec2.eu-central-1.amazonaws.com, status: 403}]}
expect:
  exit: 1
  ok: [kms]
  findings: [{cause: proxy_denied, status: failed, targets: [ec2], evidence: ["403"], remedy: [NO_PROXY]}]
