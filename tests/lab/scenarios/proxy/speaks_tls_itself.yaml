about: An https proxy, with the endpoint's TLS inside its own.
config: {targets: [kms]}
env: {HTTPS_PROXY: "https://proxy.corp.example"}
vpc: {names: {proxy.corp.example: [10.0.0.31]}}
firewall: [ip daddr $internet drop]
expect:
  ok: [kms]
  results: {kms: {path: proxy}}
