about: Plain HTTP, bare TLS, bare TCP and an address, also under a policy with its own nameserver.
config:
  dns:
    client: glibc
    policies:
      - {dnsPolicy: ClusterFirstWithHostNet}
      - {name: vpc, dnsPolicy: None, dnsConfig: {nameservers: [10.0.0.2]}}
  targets:
    - {name: http, url: "http://app.corp.example"}
    - {name: tls, url: "tls://app.corp.example:8200"}
    - {name: tcp, url: "tcp://app.corp.example:2049"}
    - {name: address, url: "https://10.0.20.5"}
vpc: {names: {app.corp.example: [10.0.20.5]}}
expect: {ok: [http, tls, tcp, address]}
