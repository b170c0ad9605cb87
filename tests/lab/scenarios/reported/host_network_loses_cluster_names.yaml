about: On the host network ClusterFirst means the node's resolver, which knows no Service.
source: https://github.com/fenio/tns-csi/issues/172
config:
  network: host
  dns: {policies: [{dnsPolicy: ClusterFirst}, {dnsPolicy: ClusterFirstWithHostNet}]}
  targets: [sts, {name: nfs, url: "tcp://nfs.storage.svc.cluster.local:2049"}]
vpc: {resolvers: {172.20.0.10: {names: {nfs.storage.svc.cluster.local: [172.20.5.5]}}}}
expect:
  exit: 1
  ok: [sts, nfs/ClusterFirstWithHostNet]
  findings:
    - cause: name_not_found
      status: failed
      targets: [nfs]
      policies: [ClusterFirst]
      evidence: [ClusterFirstWithHostNet]
