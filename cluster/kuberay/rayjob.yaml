# kubectl apply -f cluster/kuberay/rayjob.yaml, once every YOUR_ value is filled in.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: ftd-study
spec:
  entrypoint: >-
    python jobs/full_study.py gs://YOUR_BUCKET/mixes.csv --out gs://YOUR_BUCKET/runs/mixes
    --preset thorough --gpu-share 0.25 --metrics-port 9310 --metrics-host 0.0.0.0
  backoffLimit: 3 # each retry resumes the same run on a new cluster
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: { mode: token } # the operator keeps the token in a Secret named after the cluster
    enableInTreeAutoscaling: true
    autoscalerOptions: { idleTimeoutSeconds: 120 }
    headGroupSpec:
      serviceType: ClusterIP # reach the dashboard with kubectl port-forward
      rayStartParams: { num-cpus: "0" }
      template:
        spec:
          serviceAccountName: YOUR_SERVICE_ACCOUNT # may write to the bucket, and get it
          containers:
            - &container
              name: ray
              image: YOUR_REGISTRY/ftd-ray:0.3.0
              resources:
                limits: { cpu: "4", memory: 24Gi }
              ports:
                - { name: gcs-server, containerPort: 6379 }
                - { name: dashboard, containerPort: 8265 }
                - { name: metrics, containerPort: 8080 }
                - { name: study-metrics, containerPort: 9310 }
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
                  limits: { cpu: "8", memory: 24Gi }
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
