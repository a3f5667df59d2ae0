# The limits suit the default checkpoint interval of 10 s.
groups:
  - name: annals
    rules:
      - alert: AnnalsNotReporting
        expr: absent(flink_taskmanager_job_task_operator_annals_table_paused)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No job reports a table."
          description: "See whether the job runs. Its exception names the way out."

      - alert: AnnalsTableStale
        expr: >-
          max by (table) (flink_taskmanager_job_task_operator_annals_table_secondsSinceCommit) > 300
          and sum by (table) (increase(flink_taskmanager_job_task_operator_annals_table_changes[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} reads changes, but commits none."
          description: "Look at failed checkpoints, and at the catalog."

      # The metric is 0 for a table that has never been complete through any time. The limit allows for a max-delay of 5 minutes.
      - alert: AnnalsNotComplete
        expr: time() - max by (table) (flink_taskmanager_job_task_operator_annals_table_completeThrough > 0) / 1000 > 900
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} may lack its source's changes of the last 15 minutes or more."
          description: "Its connector may be down. annals wait --through now --timeout 0s says why."

      - alert: AnnalsChangedAfterComplete
        expr: sum by (table) (increase(flink_taskmanager_job_task_operator_annals_table_changesAfterComplete[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} has changed for a time through which it was already complete."
          description: "annals diff --since TAG lists what was restated. If this is usual, raise max-delay."

      - alert: AnnalsTableParked
        expr: max by (table) (flink_taskmanager_job_task_operator_annals_table_parked) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} is parked, and retention may overtake it."
          description: "annals status says why."

      - alert: AnnalsTablePaused
        expr: max by (table) (flink_taskmanager_job_task_operator_annals_table_paused - flink_taskmanager_job_task_operator_annals_table_parked) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} has been paused for an hour."
          description: "A command hangs, or state is being built from the whole journal. See annals status."

      - alert: AnnalsKafkaSilent
        expr: max by (table) (flink_taskmanager_job_task_operator_annals_table_kafkaSilentSeconds) > 60
        labels: {severity: critical}
        annotations:
          summary: "Kafka does not answer about {{ $labels.table }}, so its lag is unknown."
          description: "Look at the broker."

      - alert: AnnalsFallingBehind
        expr: >-
          sum by (job_name) (flink_taskmanager_job_task_operator_pendingRecords) > 100000
          and sum by (job_name) (deriv(flink_taskmanager_job_task_operator_pendingRecords[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} is falling behind Kafka."
          description: "Raise its parallelism."

      - alert: AnnalsRejects
        expr: sum by (table) (increase(flink_taskmanager_job_task_operator_annals_table_rejects[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} lacks records that it could not read."
          description: "annals show --rejects --open lists them."

      - alert: AnnalsDrift
        expr: sum by (table) (increase(flink_taskmanager_job_task_operator_annals_table_driftedFields[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The records of {{ $labels.table }} no longer fit its columns."
          description: "annals status names the fields."

      - alert: AnnalsRestarting
        expr: sum by (job_name) (increase(flink_jobmanager_job_numRestarts[15m])) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} keeps restarting."
          description: "Its log says why."

      - alert: AnnalsSlowCommits
        expr: >-
          max by (table) (flink_taskmanager_job_task_operator_annals_table_commitMillis) > 8000
          and sum by (table) (increase(flink_taskmanager_job_task_operator_annals_table_commits[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Commits of {{ $labels.table }} take most of the default checkpoint interval."
          description: "Look at the catalog and the store."

      - alert: AnnalsMaintenanceFailing
        expr: sum by (table) (increase(flink_taskmanager_job_task_operator_annals_table_maintenanceFailures[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Files and snapshots of {{ $labels.table }} will pile up."
          description: "The log says why."
