about: The name leads through two aliases to its addresses.
config: {targets: [ecr-registry]}
vpc:
  names:
    "*.dkr.ecr.eu-central-1.amazonaws.com": {cname: front.ecr.example}
    front.ecr.example: {cname: nlb-1.elb.eu-central-1.amazonaws.com}
    nlb-1.elb.eu-central-1.amazonaws.com: [203.0.113.80, 203.0.113.81]
expect:
  ok: [ecr-registry]
  results: {ecr-registry: {addresses: [{address: 203.0.113.80}, {address: 203.0.113.81}]}}
