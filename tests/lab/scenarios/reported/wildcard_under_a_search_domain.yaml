about: A wildcard answers for the suffixed name, and leads to the cluster's own ingress.
source: https://github.com/openshift/origin/issues/16992
config: {targets: [sts, kms]}
vpc:
  names: {"*.eu-central-1.compute.internal": [10.0.20.1]}
  servers: [{at: 10.0.20.1, certificate: selfSigned}]
expect:
  exit: 1
  ok: [sts/Default, kms/Default]
  findings:
    - cause: search_domain_capture
      status: failed
      targets: [sts, kms]
      policies: [ClusterFirst]
      evidence: [eu-central-1.compute.internal, 10.0.20.1]
      remedy: [ndots]
