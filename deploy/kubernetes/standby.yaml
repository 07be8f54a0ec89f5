# A standby on another node. It keeps a copy of the run and its data, and leads when the coordinator is lost.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lockstep-standby
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi} # as much as in volume.yaml
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lockstep-standby
spec:
  backoffLimit: 3
  podReplacementPolicy: Failed # The old pod holds the run's lock until it has saved its checkpoint.
  podFailurePolicy:
    rules:
      # An eviction, or a pod that was deleted by hand (143 is SIGTERM), is no failure.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      - action: Ignore
        onExitCodes: {operator: In, values: [143]}
      # A bad secret, or a volume with another run, would be as bad the next time. A failing disk gives 1, and is tried again.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lockstep
        app.kubernetes.io/component: coordinator # so that the Service leads here too
    spec:
      affinity:
        podAntiAffinity: # This also keeps the coordinator's pods off the standby's node.
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: lockstep
                  app.kubernetes.io/component: coordinator
      restartPolicy: Never
      terminationGracePeriodSeconds: 120 # for the rest of a step, and a checkpoint
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: standby
          image: lockstep
          args:
            - coordinator
            - --standby
            - --join=lockstep-coordinator:7946
            - --patience=30m # as long as the coordinator may take to read the data
            - --run=/work/run
            - --listen=0.0.0.0:7946
            - --advertise=$(POD_IP)
            - --grpc-port=7947
            - --metrics=0.0.0.0:9090
          env:
            - {name: LOCKSTEP_SECRET_FILE, value: /secret/secret.txt}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: gossip, containerPort: 7946}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
            - {name: grpc, containerPort: 7947}
            - {name: metrics, containerPort: 9090}
          startupProbe: # Nothing answers until it has the job, so this allows more than --patience.
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 420
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: work, mountPath: /work}
            - {name: secret, mountPath: /secret, readOnly: true}
      volumes:
        - {name: work, persistentVolumeClaim: {claimName: lockstep-standby}}
        - {name: secret, secret: {secretName: lockstep-secret, defaultMode: 0440}}
