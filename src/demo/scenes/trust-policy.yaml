about: A Helm release named the service account differently from the role's trust policy
config:
  targets: [sts]
  identity: {irsa: true}
serviceAccount: system:serviceaccount:kube-system:my-release-aws-cluster-autoscaler
vpc:
  servers:
    - trusts: system:serviceaccount:kube-system:cluster-autoscaler
