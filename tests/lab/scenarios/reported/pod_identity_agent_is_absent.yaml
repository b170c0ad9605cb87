about: Nothing listens at the credentials URL.
source: https://github.com/aws/amazon-vpc-cni-k8s/pull/3644
config: {targets: [sts], identity: {podIdentity: true}}
env: {AWS_CONTAINER_CREDENTIALS_FULL_URI: "http://10.0.0.23/v1/credentials"}
firewall: [ip daddr 10.0.0.23 tcp dport 80 reject with tcp reset]
expect:
  exit: 1
  ok: [sts]
  findings:
    - {cause: pod_identity_unreachable, status: failed, targets: [pod-identity], evidence: [10.0.0.23]}
