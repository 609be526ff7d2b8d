# ray up cluster/gcp.yaml, once every YOUR_ value is filled in. See docs/clusters.md.
cluster_name: ftd
auth_mode: token
max_workers: 6
idle_timeout_minutes: 5

docker:
  image: YOUR_REGISTRY/ftd-ray:0.3.0
  container_name: ftd

provider:
  type: gcp
  project_id: YOUR_PROJECT
  region: us-central1
  availability_zone: us-central1-a

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head: # on demand, since it runs the study; it takes no trials
    resources: { CPU: 0 }
    node_config:
      machineType: n2-standard-8
      disks: &disks
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 200
            # One with Docker and NVIDIA's driver and container toolkit, such as a Deep Learning VM.
            sourceImage: projects/YOUR_IMAGE_PROJECT/global/images/family/YOUR_IMAGE_FAMILY
  cpu:
    min_workers: 0
    max_workers: 4
    resources: { CPU: 8 }
    node_config: &worker
      machineType: n2-standard-8
      disks: *disks
      scheduling:
        provisioningModel: SPOT
        instanceTerminationAction: DELETE
        onHostMaintenance: TERMINATE
      # The one that the launcher makes for the head. It can write to the runs' bucket, but Ray
      # Train also needs storage.buckets.get there, which docs/clusters.md grants.
      serviceAccounts:
        - email: ray-autoscaler-sa-v1@YOUR_PROJECT.iam.gserviceaccount.com
          scopes: ["https://www.googleapis.com/auth/devstorage.read_write"]
  gpu:
    min_workers: 0
    max_workers: 2
    resources: { CPU: 4, GPU: 1 }
    docker:
      worker_run_options: [--gpus=all]
    worker_setup_commands: # a node whose driver is too old for torch fails here, not quietly later
      - python -c "import torch; torch.ones(1, device='cuda').sum().item()"
    node_config:
      <<: *worker
      machineType: g2-standard-4 # comes with one L4

# The image has everything, so Ray's default installation steps are turned off.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

# The dashboard stays on the head's loopback: `ray dashboard` tunnels to it over SSH.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --metrics-export-port=8080 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --metrics-export-port=8080
