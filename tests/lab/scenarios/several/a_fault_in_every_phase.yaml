about: Seven targets have seven faults, and an eighth works.
config: {targets: [sts, ec2, ecr, eks, kms, sqs, logs, iam]}
vpc:
  names: {iam.amazonaws.com: []}
  servers:
    - {name: kms.eu-central-1.amazonaws.com, hello: stall}
    - {at: 203.0.113.40, certificate: expired}
    - {at: 203.0.113.50, request: stall}
firewall: ["ip daddr { 10.0.11.12, 10.0.10.13, 10.0.11.13, 203.0.113.20, 203.0.113.21 } drop"]
expect:
  exit: 1
  ok: [sts]
  findings:
    - {cause: empty_answer, status: failed, targets: [iam]}
    - {cause: address_unreachable, status: degraded, targets: [ec2]}
    - {cause: private_endpoint_blocked, status: failed, targets: [ecr]}
    - {cause: destination_blocked, status: failed, targets: [eks]}
    - {cause: sni_blocked, status: failed, targets: [kms]}
    - {cause: certificate_expired, status: failed, targets: [sqs]}
    - {cause: no_http_reply, status: failed, targets: [logs]}
