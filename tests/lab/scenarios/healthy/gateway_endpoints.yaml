about: S3 and DynamoDB keep public addresses behind a gateway endpoint, in a closed VPC.
config: {targets: [{service: s3, expect: private}, {service: dynamodb, expect: private}]}
firewall: [ip daddr $internet drop]
expect:
  ok: [s3, dynamodb]
  results: {s3: {path: public}}
