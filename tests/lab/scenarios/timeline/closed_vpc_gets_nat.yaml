about: The agent starts in the outage. As NAT arrives, no target is blamed for healing last.
config: {presets: [irsa], targets: [eks, kms, sqs]}
steps:
  - firewall: [ip daddr $internet drop]
    expect:
      ok: [sts]
      findings:
        - {cause: global_endpoint_unreachable, status: failed, targets: [sts-global]}
        - {cause: no_public_egress, status: failed, targets: [eks, kms, sqs], evidence: ["!worked until"]}
  - expect: {ok: [sts, sts-global, eks, kms, sqs]}
