about: The image's own trust store is empty. The chain is genuine, which clears the network.
source: https://github.com/kubernetes-sigs/external-dns/issues/1037
config: {targets: [sts]}
env: {SSL_CERT_FILE: /dev/null, SSL_CERT_DIR: /run/lab/absent}
expect: {ok: [sts]}
