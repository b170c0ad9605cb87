about: The agent's own set-up is no outage.
config: {targets: [sts], dns: {nodeResolvConf: /run/lab/absent.conf}}
expect:
  ok: [sts/ClusterFirst]
  findings:
    - {cause: agent_fault, status: unknown, targets: [sts], policies: [Default], evidence: [absent.conf]}
