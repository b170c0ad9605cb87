# A private EKS cluster with Karpenter. Every key is optional: see docs/configuration.md.
#   egress-probe endpoints --config examples/config.yaml

# In a cluster, leave this out: each agent reads the region from its Node.
region: eu-central-1

interval: 15s
deepInterval: 60s
timeout: 5s

presets: [eks-node, irsa, karpenter]

targets:
  # These change or drop the presets' targets.
  - {name: sts, expect: private}
  - {name: ec2, expect: private}
  - {name: pricing, enabled: false}
  # These add to them.
  - logs
  - name: kms-dr
    service: kms
    region: eu-west-1
    fips: true
    required: false
  - name: vault
    url: "https://vault.corp.example:8200/v1/sys/health"
  # This one fails if it can be reached.
  - name: internet
    url: "https://example.com"
    expect: blocked

# The account of the registry that your nodes pull from.
ecrAccount: "602401143452"

dns:
  client: go
  policies:
    - dnsPolicy: ClusterFirst
    - dnsPolicy: Default
    - name: ndots2
      dnsPolicy: ClusterFirst
      dnsConfig:
        options:
          - {name: ndots, value: "2"}
