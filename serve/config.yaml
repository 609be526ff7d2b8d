# serve run serve/config.yaml      on a new local Ray, until Ctrl-C
# serve deploy serve/config.yaml   on a running cluster; again with another `run` to swap models

http_options:
  host: 127.0.0.1 # any other address needs a bearer token in FTD_TOKEN, set where Ray starts
  port: 8000

logging_config:
  enable_access_log: false

applications:
  - name: ftd
    import_path: ftd_ray.serving.app:build
    args:
      run: runs/demo # on several nodes, a shared path or a URI such as s3://bucket/runs/demo
      min_replicas: 1
      max_replicas: 4
