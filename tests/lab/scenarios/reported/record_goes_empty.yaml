about: One name that worked has no addresses, on every resolver, and then has them again.
source: https://failure-modes.dev/library/fm-020
config: {targets: [dynamodb, sts]}
steps:
  - expect: {ok: [dynamodb, sts]}
  - vpc: {names: {dynamodb.eu-central-1.amazonaws.com: []}}
    expect:
      ok: [sts]
      findings: [{cause: empty_answer, status: failed, targets: [dynamodb]}]
  - expect: {ok: [dynamodb, sts]}
