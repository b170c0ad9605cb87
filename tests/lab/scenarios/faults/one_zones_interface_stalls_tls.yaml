about: One address accepts connections and never shakes hands, and the other works.
config: {targets: [sts]}
vpc: {servers: [{at: 10.0.11.11, hello: stall}]}
expect:
  findings: [{cause: address_unreachable, status: degraded, targets: [sts], evidence: [10.0.11.11]}]
