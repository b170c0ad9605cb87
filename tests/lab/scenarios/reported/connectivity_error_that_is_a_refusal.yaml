about: AWS answers 403 to everything, which is no network fault.
source: https://github.com/kubernetes-sigs/aws-ebs-csi-driver/issues/748
config: {targets: [sts, ec2]}
vpc: {servers: [{status: 403}]}
expect: {ok: [sts, ec2]}
