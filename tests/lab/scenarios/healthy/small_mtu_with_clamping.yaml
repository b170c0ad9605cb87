about: The path carries small packets only, and a router clamps the MSS to fit.
config: {targets: [sts, kms]}
mtu: 9001
firewall: [tcp flags syn tcp option maxseg size set 1200, meta length > 1300 drop]
expect: {ok: [sts, kms]}
