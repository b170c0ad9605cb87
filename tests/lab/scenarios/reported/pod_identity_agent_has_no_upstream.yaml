about: The node's agent answers, and the EKS Auth API that it calls has no endpoint.
source: https://github.com/aws/secrets-store-csi-driver-provider-aws/issues/465
config: {presets: [pod-identity], identity: {podIdentity: true}}
env: {AWS_CONTAINER_CREDENTIALS_FULL_URI: "http://10.0.0.23/v1/credentials"}
vpc: {names: {eks-auth.eu-central-1.api.aws: [203.0.113.23]}}
firewall: [ip daddr $internet drop]
expect:
  exit: 1
  ok: [pod-identity]
  findings:
    - cause: no_public_egress
      status: failed
      targets: [eks-auth]
      remedy: [com.amazonaws.eu-central-1.eks-auth]
