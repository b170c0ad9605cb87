about: Nothing arrives on standard input, as when kubectl exec lacks -i.
log: ""
expect: {exit: 2, prints: [The log is empty]}
