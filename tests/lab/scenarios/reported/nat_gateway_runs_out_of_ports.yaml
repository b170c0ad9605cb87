about: Towards one destination, the first connection never opens and the next ones do.
source: https://github.com/BedrockStreaming/tech.bedrockstreaming.com/pull/277
config: {targets: [kms, sqs]}
firewall:
  - ip daddr 203.0.113.40 numgen inc mod 1000000 == 0 add @seen { tcp sport }
  - ip daddr 203.0.113.40 tcp sport @seen drop
expect:
  ok: [kms]
  findings: [{cause: connection_loss, status: degraded, targets: [sqs], remedy: [NAT]}]
