# The name that workers join. It stands for the coordinator and for the standby, and either tells them who leads.
# It is headless, because members gossip and connect by their own addresses.
apiVersion: v1
kind: Service
metadata:
  name: lockstep-coordinator
spec:
  clusterIP: None
  publishNotReadyAddresses: true # Workers need not wait for a probe, nor lose the name when one fails.
  selector:
    app.kubernetes.io/name: lockstep
    app.kubernetes.io/component: coordinator
  ports:
    - {name: gossip, port: 7946}
    - {name: gossip-udp, port: 7946, protocol: UDP}
    - {name: grpc, port: 7947}
    - {name: metrics, port: 9090}
