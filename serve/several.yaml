# Several runs on one cluster and one port, each under its own path: /rdme/predict, /rdme/metrics.
# It is run and deployed as config.yaml is. Deploying again touches only the runs that changed,
# and removes any that the file no longer lists.

http_options:
  host: 127.0.0.1
  port: 8000

logging_config:
  enable_access_log: false

applications:
  - name: rdme
    route_prefix: /rdme
    import_path: ftd_ray.serving.app:build
    args:
      run: runs/rdme

  - name: scaling
    route_prefix: /scaling
    import_path: ftd_ray.serving.app:build
    args:
      run: runs/scaling
