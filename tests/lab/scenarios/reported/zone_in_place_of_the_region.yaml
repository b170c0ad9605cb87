about: The client built its host name from a zone.
source: https://github.com/kubernetes/kops/issues/4347
config: {targets: [sts, {name: autoscaling, url: "https://autoscaling.eu-central-1b.amazonaws.com"}]}
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: name_not_found, status: failed, targets: [autoscaling], remedy: [zone]}]
