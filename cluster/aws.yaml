# ray up cluster/aws.yaml, once every YOUR_ value is filled in. See docs/clusters.md.
cluster_name: ftd
auth_mode: token
max_workers: 6
idle_timeout_minutes: 5

docker:
  image: YOUR_REGISTRY/ftd-ray:0.3.0
  container_name: ftd

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head: # on demand, since it runs the study; it takes no trials
    resources: { CPU: 0 }
    node_config:
      InstanceType: m6i.2xlarge
      # A current Deep Learning Base AMI. Ray's own default is Ubuntu 18.04, with CUDA 11.
      ImageId: &image YOUR_AMI
      # With aws-head-policy.json. The role that Ray would make cannot pass the workers theirs.
      IamInstanceProfile: { Name: YOUR_HEAD_PROFILE }
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 256 }
  cpu:
    min_workers: 0
    max_workers: 4
    resources: { CPU: 8 }
    node_config: &worker
      InstanceType: m6i.2xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: { MarketType: spot }
      IamInstanceProfile: { Name: YOUR_WORKER_PROFILE } # may read and write the runs' bucket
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
      InstanceType: g5.xlarge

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
