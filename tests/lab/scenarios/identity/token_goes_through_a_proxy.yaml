about: The token travels inside the tunnel's TLS.
config: {targets: [kms], identity: {irsa: true}}
serviceAccount: system:serviceaccount:shop:cart
env: {HTTPS_PROXY: "http://10.0.0.31:3128"}
expect: {tokenSent: true, ok: [kms, irsa]}
