demo: trust-policy
expect:
  exit: 1
  tokenSent: true
  ok: [sts]
  findings:
    - cause: identity_denied
      status: failed
      targets: [irsa]
      evidence:
        - network
        - arn:aws:iam::111122223333:role/workload
        - system:serviceaccount:kube-system:my-release-aws-cluster-autoscaler
        - sts.amazonaws.com
      remedy: [trust policy, "system:serviceaccount:kube-system:my-release-aws-cluster-autoscaler"]
  prints: [identity_denied]
