# The cluster that local.py starts: Ray's own autoscaler, with every node on this machine.
cluster_name: ftd-local
max_workers: 2
idle_timeout_minutes: 0.5
upscaling_speed: 1.0

provider:
  type: fake_multinode
  use_node_id_as_ip: true
  disable_node_updaters: true
  disable_launch_config_check: true

head_node_type: ray.head.default
available_node_types:
  ray.head.default:
    resources: { CPU: 0 }
    node_config: {}
    max_workers: 0
  cpu:
    resources: { CPU: 1, object_store_memory: 300000000 }
    node_config: {}
    min_workers: 0
    max_workers: 2

# The autoscaler needs these keys, although local nodes have no use for them.
auth: {}
docker: {}
file_mounts: {}
file_mounts_sync_continuously: false
cluster_synced_files: []
initialization_commands: []
setup_commands: []
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands: []
worker_start_ray_commands: []
rsync_exclude: []
rsync_filter: []
