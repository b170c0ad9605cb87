about: The host name was hard-coded under amazonaws.com.
source: https://github.com/n8n-io/n8n/pull/32825
config:
  region: cn-north-1
  targets: [sts, {name: hard-coded, url: "https://sts.cn-north-1.amazonaws.com"}]
vpc: {names: {sts.cn-north-1.amazonaws.com.cn: [203.0.113.11]}}
expect:
  exit: 1
  ok: [sts]
  findings: [{cause: name_not_found, status: failed, targets: [hard-coded], remedy: [amazonaws.com.cn]}]
