about: The mounted file names systemd-resolved's stub, which a pod cannot reach.
config: {targets: [sts], dns: {policies: [{dnsPolicy: Default}]}}
kubeDns: {replicas: []}
files: {node.conf: "nameserver 127.0.0.53\n"}
expect:
  exit: 2
  findings: [{cause: agent_fault, status: unknown, targets: [sts], evidence: [127.0.0.53]}]
