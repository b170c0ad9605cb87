about: The same partition, healthy with its root in caBundle
config:
  region: us-iso-east-1
  caBundle: private-root.pem
  serviceEndpoints: us-iso-east-1:ec2=https://ec2.enclave.example,sts=https://sts.enclave.example
  targets: [sts, ec2]
vpc:
  names:
    sts.enclave.example: [10.0.12.11]
    ec2.enclave.example: [10.0.12.12]
  servers:
    - certificate: privateRoot
