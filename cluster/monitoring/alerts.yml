groups:
  - name: ftd
    rules:
      # A run of a sweep may wait its turn, so progress in any of them counts.
      - alert: StudyStalled
        expr: time() - max by (instance) (ftd_study_last_progress_timestamp_seconds) > 30 * 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The study on {{ $labels.instance }} has finished nothing for over 30 minutes.

      # The last scrape counts for an hour after the process has gone, or until the run is resumed.
      - alert: StudyFailed
        expr: last_over_time(ftd_study_state{state="failed"}[1h]) == 1
        labels: { severity: warning }
        annotations:
          summary: The run {{ $labels.run }} failed. Its progress.json has the cause.

      - alert: TrialsFailing
        expr: |
          sum by (instance, run, model) (increase(ftd_study_trials_total{state="failed"}[15m])) >= 3
          and
          sum by (instance, run, model) (increase(ftd_study_trials_total{state="failed"}[15m]))
            / sum by (instance, run, model) (increase(ftd_study_trials_total[15m])) > 0.25
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Over a quarter of {{ $labels.model }}'s trials in {{ $labels.run }} fail. trials.csv has the causes.

      # A client's bad rows (4xx) are not the server's fault.
      - alert: ServingErrors
        expr: |
          sum by (instance, run) (rate(ftd_errors_total{status=~"5.."}[5m]))
            / sum by (instance, run) (rate(ftd_requests_total[5m])) > 0.02
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The server on {{ $labels.instance }} fails over 2% of the requests for {{ $labels.run }}.

      # Only a server that has been up, so that running a study alone raises nothing.
      - alert: ServingDown
        expr: up{job="serve"} == 0 and max_over_time(up{job="serve"}[1d]) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The server on {{ $labels.instance }}{{ $labels.path }} no longer answers.
