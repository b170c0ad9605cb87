about: The webhook set no variables, which is the agent's own set-up.
config: {targets: [sts], identity: {irsa: true}}
expect:
  ok: [sts]
  findings: [{cause: agent_fault, status: unknown, targets: [irsa], evidence: [AWS_ROLE_ARN]}]
