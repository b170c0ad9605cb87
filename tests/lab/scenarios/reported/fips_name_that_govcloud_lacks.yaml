about: In GovCloud the plain name is the FIPS one.
source: https://github.com/aws/aws-cdk/issues/28238
config:
  region: us-gov-west-1
  targets:
    - {name: ec2, service: ec2, fips: true}
    - {name: guessed, url: "https://ec2-fips.us-gov-west-1.amazonaws.com"}
vpc: {names: {ec2.us-gov-west-1.amazonaws.com: [203.0.113.12]}}
expect:
  exit: 1
  ok: [ec2]
  findings:
    - {cause: name_not_found, status: failed, targets: [guessed], remedy: [ec2.us-gov-west-1.amazonaws.com]}
