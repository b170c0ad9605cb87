about: NO_PROXY omits the metadata service, which the variables alone reveal.
source: https://github.com/aws/aws-xray-daemon/issues/255
config: {targets: [sts]}
env:
  HTTP_PROXY: http://10.0.0.31:3128
  AWS_EC2_METADATA_SERVICE_ENDPOINT: http://10.0.0.80
expect:
  ok: [sts]
  warnings: [10.0.0.80, NO_PROXY]
