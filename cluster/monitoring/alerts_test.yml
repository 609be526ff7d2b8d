# promtool test rules cluster/monitoring/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: only the study that stops making progress is stalled
    interval: 1m
    input_series:
      - series: ftd_study_last_progress_timestamp_seconds{instance="busy"}
        values: 0+60x60
      - series: ftd_study_last_progress_timestamp_seconds{instance="busy",run="waiting"}
        values: 0+0x60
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

  - name: a failure outlasts its process, until the run is resumed
    interval: 1m
    input_series:
      - { series: 'ftd_study_state{run="lost",state="failed"}', values: 0 0 1 stale }
      - { series: 'ftd_study_state{run="resumed",state="failed"}', values: 0 1 stale 0 0 stale }
    alert_rule_test:
      - eval_time: 30m
        alertname: StudyFailed
        exp_alerts:
          - exp_labels: { severity: warning, run: lost, state: failed }
            exp_annotations:
              summary: The run lost failed. Its progress.json has the cause.

  - name: only a model that fails often, and more than once or twice, is failing
    interval: 1m
    input_series:
      - { series: 'ftd_study_trials_total{instance="a",run="r",model="svm",state="failed"}', values: 0+1x20 }
      - { series: 'ftd_study_trials_total{instance="a",run="r",model="svm",state="complete"}', values: 0+1x20 }
      - { series: 'ftd_study_trials_total{instance="a",run="r",model="elm",state="failed"}', values: 0+1x20 }
      - { series: 'ftd_study_trials_total{instance="a",run="r",model="elm",state="pruned"}', values: 0+9x20 }
      - { series: 'ftd_study_trials_total{instance="a",run="r",model="dnn",state="failed"}', values: 0+0x9 1+0x10 }
    alert_rule_test:
      - eval_time: 20m
        alertname: TrialsFailing
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, run: r, model: svm }
            exp_annotations:
              summary: Over a quarter of svm's trials in r fail. trials.csv has the causes.

  - name: the server's errors count, and its clients' do not
    interval: 1m
    input_series:
      - { series: 'ftd_requests_total{instance="broken",run="r",status="200"}', values: 0+90x15 }
      - { series: 'ftd_requests_total{instance="broken",run="r",status="500"}', values: 0+10x15 }
      - { series: 'ftd_errors_total{instance="broken",run="r",status="500"}', values: 0+10x15 }
      - { series: 'ftd_requests_total{instance="broken",run="well",status="200"}', values: 0+9000x15 }
      - { series: 'ftd_requests_total{instance="misused",status="422"}', values: 0+50x15 }
      - { series: 'ftd_errors_total{instance="misused",status="422"}', values: 0+50x15 }
    alert_rule_test:
      - eval_time: 15m
        alertname: ServingErrors
        exp_alerts:
          - exp_labels: { severity: critical, instance: broken, run: r }
            exp_annotations:
              summary: The server on broken fails over 2% of the requests for r.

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
