about: One answer outgrows a datagram, and the retry over TCP is dropped.
source: https://github.com/kubernetes/minikube/issues/2617
config: {targets: [sts, sqs]}
vpc: {names: {sqs.eu-central-1.amazonaws.com: {pool: 203.0.113.128/25, each: 100}}}
firewall: [tcp dport 53 drop]
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: dns_tcp_blocked, status: failed, targets: [sqs], evidence: [truncated], remedy: [TCP]}]
