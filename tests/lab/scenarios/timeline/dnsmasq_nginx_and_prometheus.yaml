about: Servers that we did not write, and a real scraper that sees a fault come and go.
config: {targets: [sts, ec2]}
daemons:
  - dnsmasq --no-daemon --conf-file=dnsmasq.conf
  - nginx -e stderr -p /run/lab -c nginx.conf
files:
  dnsmasq.conf: |
    no-resolv
    no-hosts
    bind-interfaces
    listen-address=10.0.0.2,172.20.0.10
    local=/#/
    host-record=kubernetes.default.svc.cluster.local,172.20.0.1
    host-record=sts.eu-central-1.amazonaws.com,10.0.10.11
    host-record=front.ec2.example,10.0.10.12
    cname=ec2.eu-central-1.amazonaws.com,front.ec2.example
  nginx.conf: |
    user root root;
    daemon off;
    master_process off;
    pid nginx.pid;
    events {}
    http {
      access_log off;
      client_body_temp_path temp;
      proxy_temp_path temp;
      fastcgi_temp_path temp;
      uwsgi_temp_path temp;
      scgi_temp_path temp;
      server {
        listen 443 ssl;
        ssl_certificate server.pem;
        ssl_certificate_key server.key;
        return 302 https://aws.example/;
      }
    }
expect:
  ok: [sts, ec2]
  results: {sts: {addresses: [{address: 10.0.10.11, httpStatus: 302}]}}
steps:
  - expect: {ok: [sts, ec2]}
    promql:
      - count(egress_probe_up{node="node-a", zone="eu-central-1a", network="pod"} == 1) == 4
      - egress_probe_failures_total{target="ec2", phase="connect", reason="timeout"} == 0
      - egress_probe_results_total{target="ec2", status="failed"} == 0
      - egress_probe_path_info{target="sts", path="private"}
      - egress_probe_target_info{target="sts", aws_service="sts", scope="regional"}
      - egress_probe_node_info{region="eu-central-1"}
      - egress_probe_dns_duration_seconds_count{dns_policy="ClusterFirst"} > 0
      - egress_probe_connect_duration_seconds_count{target="sts"} > 0
      - egress_probe_tls_duration_seconds_count{target="sts"} > 0
  - firewall: [ip daddr 10.0.10.12 drop]
    expect:
      ok: [sts]
      findings: [{cause: private_endpoint_blocked, status: failed, targets: [ec2]}]
    promql:
      - egress_probe_up{target="ec2", required="true"} == 0
      - egress_probe_cause{target="ec2", cause="private_endpoint_blocked", status="failed"}
      - egress_probe_addresses{target="ec2", state="unreachable"} == 1
      - increase(egress_probe_failures_total{target="ec2", phase="connect", reason="timeout"}[5m]) > 0
  - expect: {ok: [sts, ec2]}
    promql:
      - absent(egress_probe_cause) and on () min(egress_probe_up) == 1
