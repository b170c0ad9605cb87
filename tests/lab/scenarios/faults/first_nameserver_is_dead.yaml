about: Every lookup waits for the first nameserver before the second answers.
config: {targets: [sts, ec2]}
files: {node.conf: "nameserver 10.0.0.3\nnameserver 10.0.0.2\noptions timeout:2\n"}
firewall: [ip daddr 10.0.0.3 drop]
expect:
  ok: [sts/ClusterFirst, ec2/ClusterFirst]
  findings:
    - cause: nameserver_unreachable
      status: degraded
      targets: [sts, ec2]
      policies: [Default]
      evidence: [10.0.0.3, 10.0.0.2]
