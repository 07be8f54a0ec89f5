# Scale at any time: kubectl patch job lockstep-workers -p '{"spec":{"parallelism":8}}'
apiVersion: batch/v1
kind: Job
metadata:
  name: lockstep-workers
spec:
  parallelism: 2
  # A worker exits with 0 only when the run is finished. So one success completes the Job, which removes
  # the pods that came too late to hear of it. That policy needs indexes; their number only caps parallelism.
  completionMode: Indexed
  completions: 4096
  successPolicy:
    rules: [{succeededCount: 1}]
  backoffLimit: 6
  podFailurePolicy:
    rules:
      # An eviction, or a pod that was deleted by hand (143 is SIGTERM), is no failure.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      - action: Ignore
        onExitCodes: {operator: In, values: [143]}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lockstep
        app.kubernetes.io/component: worker
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 10 # A worker has nothing to save.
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
        - name: worker
          image: lockstep
          args:
            - worker
            - --join=lockstep-coordinator:7946
            - --name=$(POD_NAME)
            - --listen=0.0.0.0:7946
            - --advertise=$(POD_IP)
            - --grpc-port=7947
            - --patience=15m # time for a coordinator and its volume to move to another node
          env:
            - {name: LOCKSTEP_SECRET_FILE, value: /secret/secret.txt}
            - {name: XDG_CACHE_HOME, value: /cache}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: gossip, containerPort: 7946}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
            - {name: grpc, containerPort: 7947}
          # A frozen worker's port still accepts, so a liveness probe would tell nothing. The others take its replicas.
          readinessProbe:
            tcpSocket: {port: gossip}
          resources: # The CPU limit sets the threads. A step waits for its slowest worker, so all of it is requested.
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /cache}
            - {name: secret, mountPath: /secret, readOnly: true}
      volumes:
        - {name: cache, emptyDir: {sizeLimit: 17Gi}} # A worker keeps it under 16 GiB.
        - {name: secret, secret: {secretName: lockstep-secret, defaultMode: 0440}}
