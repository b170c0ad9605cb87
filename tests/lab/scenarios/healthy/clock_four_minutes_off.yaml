about: Signatures allow five minutes.
config: {targets: [sts]}
vpc: {servers: [{clock: 240}]}
expect: {ok: [sts]}
