demo: healthy
expect:
  ok: [ec2, ecr, ecr-registry, s3, eks, sts, sts-global]
  results:
    sts: {path: private, required: true, cause: null, host: sts.eu-central-1.amazonaws.com, port: 443}
    sts-global: {path: public, required: false}
    sts/Default:
      queries:
        - {name: sts.eu-central-1.amazonaws.com., type: A, server: "10.0.0.2:53", outcome: answer}
        - {name: sts.eu-central-1.amazonaws.com., type: AAAA, transport: udp}
    sts/ClusterFirst:
      queries:
        - {name: sts.eu-central-1.amazonaws.com.default.svc.cluster.local., server: "172.20.0.10:53"}
        - {name: sts.eu-central-1.amazonaws.com.default.svc.cluster.local.}
        - {name: sts.eu-central-1.amazonaws.com.svc.cluster.local.}
        - {name: sts.eu-central-1.amazonaws.com.svc.cluster.local.}
        - {name: sts.eu-central-1.amazonaws.com.cluster.local.}
        - {name: sts.eu-central-1.amazonaws.com.cluster.local.}
        - {name: sts.eu-central-1.amazonaws.com.eu-central-1.compute.internal.}
        - {name: sts.eu-central-1.amazonaws.com.eu-central-1.compute.internal.}
        - {name: sts.eu-central-1.amazonaws.com.}
        - {name: sts.eu-central-1.amazonaws.com.}
