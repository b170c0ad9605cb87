about: The proxy resolves public names for the pod, and NO_PROXY sends one endpoint directly.
config: {targets: [sts, {name: partner, url: "https://api.partner.example"}]}
env:
  HTTPS_PROXY: http://alice:hunter2-secret@proxy.corp.example:3128
  NO_PROXY: .amazonaws.com
secrets: [hunter2-secret, YWxpY2U6aHVudGVyMi1zZWNyZXQ]
vpc:
  names: {proxy.corp.example: [10.0.0.31]}
  servers: [{at: 10.0.0.31, login: "alice:hunter2-secret"}]
firewall: [ip daddr $internet drop]
expect:
  ok: [sts, partner]
  results: {sts: {path: private}, partner: {path: proxy}}
steps: [{expect: {ok: [sts, partner]}}]
