about: A VPC with no internet has an STS endpoint, and a client calls sts.amazonaws.com
config:
  targets: [sts, ec2, {service: sts, scope: global}]
silent: [203.0.113.0/24]
