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
              image: YOUR_REGISTRY/ftd-ray:0.1.0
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
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec: &spot
            serviceAccountName: YOUR_SERVICE_ACCOUNT
            nodeSelector: # on EKS, eks.amazonaws.com/capacityType: SPOT
              cloud.google.com/gke-spot: "true"
            tolerations:
              - { key: cloud.google.com/gke-spot, operator: Exists, effect: NoSchedule }
              - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
            containers:
              - <<: *container
                ports: []
                resources:
                  limits: { cpu: "2", memory: 12Gi }
      - groupName: gpu # starts only for a study with --gpu-share
        replicas: 0
        minReplicas: 0
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            <<: *spot
            containers:
              - <<: *container
                ports: []
                resources:
                  limits: { cpu: "4", memory: 14Gi, nvidia.com/gpu: 1 }
