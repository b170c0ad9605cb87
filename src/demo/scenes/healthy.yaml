about: VPC endpoints, a gateway endpoint and a NAT gateway, all working
config:
  presets: [eks-node, irsa]
