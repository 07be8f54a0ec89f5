# A pod for `kubectl cp`, which needs the tar that Lockstep's image lacks. It is no part of the kustomization.
# Delete it before a coordinator starts, since the volume attaches to one node at a time.
apiVersion: v1
kind: Pod
metadata:
  name: lockstep-files
spec:
  terminationGracePeriodSeconds: 1
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: files
      image: busybox:1.37
      command: [sleep, "86400"]
      resources:
        requests: {cpu: 100m, memory: 128Mi}
        limits: {cpu: "1", memory: 128Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: work, mountPath: /work}
  volumes:
    - {name: work, persistentVolumeClaim: {claimName: lockstep}}
