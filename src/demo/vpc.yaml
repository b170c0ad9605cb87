# A healthy VPC in eu-central-1. Public addresses come from the blocks reserved for documentation:
# 203.0.113.0/24 is the internet, and 198.51.100.0/24 is what the gateway endpoints route.
names:
  # Interface endpoints, with an address in each of two zones.
  sts.eu-central-1.amazonaws.com: [10.0.10.11, 10.0.11.11]
  ec2.eu-central-1.amazonaws.com: [10.0.10.12, 10.0.11.12]
  api.ecr.eu-central-1.amazonaws.com: [10.0.10.13, 10.0.11.13]
  "*.dkr.ecr.eu-central-1.amazonaws.com": [10.0.10.14, 10.0.11.14]

  s3.eu-central-1.amazonaws.com: [198.51.100.1, 198.51.100.2]
  "*.s3.eu-central-1.amazonaws.com": [198.51.100.1, 198.51.100.2]
  dynamodb.eu-central-1.amazonaws.com: [198.51.100.3]

  sts.amazonaws.com: [203.0.113.10]
  eks.eu-central-1.amazonaws.com: [203.0.113.20, 203.0.113.21]
  kms.eu-central-1.amazonaws.com: [203.0.113.30]
  sqs.eu-central-1.amazonaws.com: [203.0.113.40]
  logs.eu-central-1.amazonaws.com: [203.0.113.50]
  iam.amazonaws.com: [203.0.113.60]
resolvers:
  10.0.0.2: {} # the VPC's
  172.20.0.10: # the cluster's
    names:
      kubernetes.default.svc.cluster.local: [172.20.0.1]
      "*.cluster.local": nxdomain
