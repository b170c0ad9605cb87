about: A forwarder sends 700 bytes to a client that offered 512. glibc copes, so there is no fault.
source: https://github.com/golang/go/issues/21160
config: {targets: [sqs], dns: {client: glibc}}
vpc:
  names: {sqs.eu-central-1.amazonaws.com: {pool: 203.0.113.128/26, each: 40}}
  resolvers: {10.0.0.2: {neverTruncates: true}, 172.20.0.10: {neverTruncates: true}}
firewall: [tcp dport 53 drop]
expect: {ok: [sqs]}
