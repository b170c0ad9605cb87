about: A forwarding rule breaks all of amazonaws.com, and one other outside name resolves.
config:
  targets: [sts, ec2, "https://a.corp.example", "https://b.corp.example"]
vpc:
  names:
    "*": servfail
    "*.cluster.local": nxdomain
    "*.internal": nxdomain
    sts.eu-central-1.amazonaws.com: servfail
    ec2.eu-central-1.amazonaws.com: servfail
    sts.amazonaws.com: servfail
    b.corp.example: [10.0.8.1]
expect:
  exit: 1
  ok: [b.corp.example]
  findings:
    - cause: name_lookup_failed
      status: failed
      targets: [sts, ec2, a.corp.example]
      evidence: [b.corp.example]
