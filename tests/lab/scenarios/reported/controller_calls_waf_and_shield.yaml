about: The load balancer controller calls WAF and Shield by default, from a closed VPC.
source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/issues/1779
config: {targets: [ec2, wafv2, shield]}
vpc:
  names:
    wafv2.eu-central-1.amazonaws.com: [203.0.113.70]
    shield.us-east-1.amazonaws.com: [203.0.113.71]
firewall: [ip daddr $internet drop]
expect:
  exit: 1
  ok: [ec2]
  findings:
    - {cause: no_public_egress, status: failed, targets: [wafv2, shield], remedy: [enable-shield]}
