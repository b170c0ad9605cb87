about: An isolated partition with overridden endpoints, whose private root is not trusted
config:
  region: us-iso-east-1
  cloudConfig: cloud.conf
  targets: [sts, ec2]
files:
  cloud.conf: |
    [ServiceOverride "1"]
    Service = ec2
    Region = us-iso-east-1
    URL = https://ec2.enclave.example
    SigningRegion = us-iso-east-1

    [ServiceOverride "2"]
    Service = STS
    Region = us-iso-east-1
    URL = https://sts.enclave.example
    SigningRegion = us-iso-east-1
vpc:
  names:
    sts.enclave.example: [10.0.12.11]
    ec2.enclave.example: [10.0.12.12]
  servers:
    - certificate: privateRoot
