about: One zone's subnet is unreachable, and fallback to the other address would hide it.
source: https://github.com/ministryofjustice/modernisation-platform-environments/pull/18247
config: {targets: [sts, ec2, kms]}
firewall: [ip daddr 10.0.11.0/24 drop]
expect:
  ok: [kms]
  findings:
    - {cause: address_unreachable, status: degraded, targets: [sts, ec2], evidence: [10.0.11.11]}
  results:
    sts:
      addresses:
        - {address: 10.0.10.11, status: ok}
        - {address: 10.0.11.11, status: failed, phase: connect, reason: timeout}
