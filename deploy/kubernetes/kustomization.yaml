apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Do not set `namespace` here or in an overlay: it would also move the Role that belongs in kube-system.
resources:
  - egress-probe.yaml
images:
  - name: egress-probe
    newName: egress-probe  # no image is published: put yours here
