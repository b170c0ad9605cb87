about: A silent address and a name that does not exist both satisfy `blocked`.
config:
  targets:
    - sts
    - {service: kms, expect: blocked}
    - {name: pastebin, url: "https://paste.example", expect: blocked}
firewall: [ip daddr $internet drop]
expect: {ok: [sts, kms, pastebin]}
