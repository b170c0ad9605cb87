about: Like S3, every answer has other addresses, also between the policies.
config: {targets: [s3, sqs]}
vpc:
  names:
    s3.eu-central-1.amazonaws.com: {pool: 198.51.100.0/24, each: 8}
    sqs.eu-central-1.amazonaws.com: {pool: 203.0.113.128/25, each: 1}
expect: {ok: [s3, sqs]}
steps: [{expect: {ok: [s3, sqs]}}]
