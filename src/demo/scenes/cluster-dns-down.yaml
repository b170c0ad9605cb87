about: Cluster DNS is unreachable from this node, and the VPC's resolver works
config:
  targets: [sts, ec2, ecr, s3]
silent: [172.20.0.10]
