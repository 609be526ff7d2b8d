# kubectl create secret generic ftd-token --from-literal=token="$(openssl rand -hex 32)"
# kubectl apply -f cluster/kuberay/rayservice.yaml, once every YOUR_ value is filled in.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: ftd
spec:
  serveConfigV2: |
    http_options:
      host: 0.0.0.0
      port: 8000
    applications:
      - name: ftd
        import_path: ftd_ray.serving.app:build
        args:
          run: gs://YOUR_BUCKET/runs/mixes
          min_replicas: 2
          max_replicas: 8
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions: { mode: token } # the operator keeps the token in a Secret named after the cluster
    enableInTreeAutoscaling: true
    autoscalerOptions: { idleTimeoutSeconds: 120 }
    headGroupSpec:
      serviceType: ClusterIP # reach the dashboard with kubectl port-forward
      rayStartParams: { num-cpus: "0" }
      template:
        spec:
          serviceAccountName: YOUR_SERVICE_ACCOUNT # may read the bucket
          containers:
            - &container
              name: ray
              image: YOUR_REGISTRY/ftd-ray:0.3.0
              env:
                - name: FTD_TOKEN
                  valueFrom:
                    secretKeyRef: { name: ftd-token, key: token }
              resources:
                limits: { cpu: "2", memory: 8Gi }
              ports:
                - { name: gcs-server, containerPort: 6379 }
                - { name: dashboard, containerPort: 8265 }
                - { name: metrics, containerPort: 8080 }
                - { name: serve, containerPort: 8000 }
    workerGroupSpecs:
      - groupName: cpu # two pods on demand at all times; Serve spreads its replicas over them
        replicas: 2
        minReplicas: 2
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: YOUR_SERVICE_ACCOUNT
            containers:
              - <<: *container
                ports:
                  - { name: serve, containerPort: 8000 }
                resources:
                  limits: { cpu: "2", memory: 12Gi }
