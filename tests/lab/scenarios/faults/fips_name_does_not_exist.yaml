about: The SDK's rules make a FIPS name for a region that has none.
config: {targets: [ec2, {name: sts, service: sts, fips: true}]}
expect:
  exit: 1
  ok: [ec2]
  findings: [{cause: name_not_found, status: failed, targets: [sts], remedy: [FIPS]}]
