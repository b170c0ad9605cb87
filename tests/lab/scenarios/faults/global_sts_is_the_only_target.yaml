about: The regional name is no target, so the agent must try it of its own accord.
config: {targets: [sts]}
env: {AWS_STS_REGIONAL_ENDPOINTS: legacy}
firewall: [ip daddr $internet drop]
expect:
  exit: 1
  findings:
    - {cause: global_endpoint_unreachable, status: failed, targets: [sts], evidence: [sts.eu-central-1.amazonaws.com]}
  results: {sts: {host: sts.amazonaws.com, scope: global}}
