about: A cluster name is meant to be answered under a search suffix.
config:
  targets: [{name: vault, url: "https://vault:8200"}]
  dns: {policies: [{dnsPolicy: ClusterFirst}]}
vpc: {resolvers: {172.20.0.10: {names: {vault.default.svc.cluster.local: [172.20.5.5]}}}}
expect: {ok: [vault]}
steps: [{expect: {ok: [vault]}}]
