about: STS rejects the token, and quotes it in its reply.
source: https://github.com/terraform-aws-modules/terraform-aws-eks/issues/965
config: {targets: [sts], identity: {irsa: true}}
serviceAccount: system:serviceaccount:shop:cart
vpc: {servers: [{stsError: InvalidIdentityToken}]}
expect:
  exit: 1
  tokenSent: true
  ok: [sts]
  findings:
    - cause: identity_token_rejected
      status: failed
      targets: [irsa]
      evidence: [InvalidIdentityToken, role/workload, "system:serviceaccount:shop:cart"]
      remedy: [OIDC]
  prints: [identity_token_rejected]
