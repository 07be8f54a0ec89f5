# One run in a namespace, on Kubernetes 1.31 or later. See docs/guides/run-on-kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - volume.yaml
  - service.yaml
  - coordinator.yaml
  - workers.yaml
  # - standby.yaml # A second node and volume, with which the run survives the loss of the first.

images:
  - name: lockstep
    newName: lockstep # where you pushed the image
    newTag: dev

configMapGenerator:
  - name: lockstep-job
    files: [job.toml]

secretGenerator:
  - name: lockstep-secret
    files: [secret.txt] # Git ignores it. Make it with: (umask 077; lockstep secret > secret.txt)

labels:
  - pairs: {app.kubernetes.io/name: lockstep}
    includeSelectors: false
