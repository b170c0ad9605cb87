about: STS hands out credentials and the metadata service a token, and neither shows anywhere.
config: {targets: [sts], identity: {irsa: true, podIdentity: true, imds: true}}
serviceAccount: system:serviceaccount:shop:cart
env:
  AWS_CONTAINER_CREDENTIALS_FULL_URI: http://10.0.0.23/v1/credentials
  AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: /run/lab/token
  AWS_EC2_METADATA_SERVICE_ENDPOINT: http://10.0.0.80
  AWS_SECRET_ACCESS_KEY: a-static-secret-key
secrets: [a-static-secret-key]
vpc: {servers: [{at: 10.0.0.80, hopLimit: 2}]}
expect: &healthy
  tokenSent: true
  ok: [sts, irsa, pod-identity, imds]
  prints: [irsa]
steps: [{expect: *healthy}]
