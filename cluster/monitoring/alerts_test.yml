# promtool test rules cluster/monitoring/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: only the study that stops making progress is stalled
    interval: 1m
    input_series:
      - series: ftd_study_last_progress_timestamp_seconds{instance="busy"}
        values: 0+60x60
      - series: ftd_study_last_progress_timestamp_seconds{instance="stuck"}
        values: 0+60x10 600+0x50
      - series: ftd_study_last_progress_timestamp_seconds{instance="finished"}
        values: 0+60x10 stale
    alert_rule_test:
      - { eval_time: 40m, alertname: StudyStalled, exp_alerts: [] }
      - eval_time: 50m
        alertname: StudyStalled
        exp_alerts:
          - exp_labels: { severity: warning, instance: stuck }
            exp_annotations:
              summary: The study on stuck has finished nothing for over 30 minutes.

  - name: only a model that fails often, and more than once or twice, is failing
    interval: 1m
    input_series:
      - { series: 'ftd_study_trials_total{instance="a",model="svm",state="failed"}', values: 0+1x20 }
      - { series: 'ftd_study_trials_total{instance="a",model="svm",state="complete"}', values: 0+1x20 }
      - { series: 'ftd_study_trials_total{instance="a",model="elm",state="failed"}', values: 0+1x20 }
      - { series: 'ftd_study_trials_total{instance="a",model="elm",state="pruned"}', values: 0+9x20 }
      - { series: 'ftd_study_trials_total{instance="a",model="dnn",state="failed"}', values: 0+0x9 1+0x10 }
    alert_rule_test:
      - eval_time: 20m
        alertname: TrialsFailing
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, model: svm }
            exp_annotations:
              summary: Over a quarter of svm's trials fail. trials.csv has the causes.

  - name: the server's errors count, and its clients' do not
    interval: 1m
    input_series:
      - { series: 'ftd_requests_total{instance="broken",status="200"}', values: 0+90x15 }
      - { series: 'ftd_requests_total{instance="broken",status="500"}', values: 0+10x15 }
      - { series: 'ftd_errors_total{instance="broken",status="500"}', values: 0+10x15 }
      - { series: 'ftd_requests_total{instance="misused",status="422"}', values: 0+50x15 }
      - { series: 'ftd_errors_total{instance="misused",status="422"}', values: 0+50x15 }
    alert_rule_test:
      - eval_time: 15m
        alertname: ServingErrors
        exp_alerts:
          - exp_labels: { severity: critical, instance: broken }
            exp_annotations:
              summary: The server on broken fails over 2% of its requests.

  - name: a server that was never started is not down
    interval: 1m
    input_series:
      - { series: 'up{job="serve",instance="crashed"}', values: 1+0x4 0+0x5 }
      - { series: 'up{job="serve",instance="unused"}', values: 0+0x10 }
    alert_rule_test:
      - eval_time: 10m
        alertname: ServingDown
        exp_alerts:
          - exp_labels: { severity: critical, job: serve, instance: crashed }
            exp_annotations:
              summary: The server on crashed no longer answers.
