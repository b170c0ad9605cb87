about: A private cluster has no NAT gateway and no endpoint for the EKS API
config:
  targets: [sts, ec2, s3, eks]
silent: [203.0.113.0/24]
