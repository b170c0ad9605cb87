about: A redirect, a refusal and a server error all prove the path. The redirect is not followed.
config: {targets: [kms, sqs, logs]}
vpc:
  servers:
    - {at: 203.0.113.30, status: 302}
    - {at: 203.0.113.40, status: 400}
    - {at: 203.0.113.50, status: 503}
expect:
  ok: [kms, sqs, logs]
  results: {kms: {addresses: [{httpStatus: 302}]}, logs: {addresses: [{httpStatus: 503}]}}
