# Holds the run and your data. It must be a disk: the run's locks are not known to be safe on NFS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lockstep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
