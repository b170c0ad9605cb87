about: A family that the pod has no route for is skipped.
config: {targets: [kms]}
vpc: {names: {kms.eu-central-1.amazonaws.com: [203.0.113.30, "2001:db8:a::30"]}}
expect: {ok: [kms]}
