about: The forwarder answers SERVFAIL for one name that does not exist, and others resolve.
source: https://github.com/kubernetes/kops/issues/4347
config: {targets: [sts, {name: typo, url: "https://s3.eu-central-9.amazonaws.com"}]}
vpc: {names: {s3.eu-central-9.amazonaws.com: servfail}}
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: name_lookup_failed, status: failed, targets: [typo], evidence: [SERVFAIL]}]
