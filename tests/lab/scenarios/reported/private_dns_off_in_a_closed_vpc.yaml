about: The endpoint exists and works under its own name, and the usual name stays public.
source: https://github.com/bottlerocket-os/bottlerocket/issues/3064
config:
  targets: [ec2, {name: vpce, url: "https://vpce-0a1b-c2d3.ec2.eu-central-1.vpce.amazonaws.com"}]
vpc:
  names:
    ec2.eu-central-1.amazonaws.com: [203.0.113.12]
    vpce-0a1b-c2d3.ec2.eu-central-1.vpce.amazonaws.com: [10.0.10.12]
firewall: [ip daddr $internet drop]
expect:
  exit: 1
  ok: [vpce]
  findings: [{cause: no_public_egress, status: failed, targets: [ec2], remedy: [private DNS]}]
