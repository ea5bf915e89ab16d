# Alerts on the metrics of `blockjoin run --metrics-port`. Add this file to `rule_files`.
# Each is about one party's side of one job, however many workers it has.
groups:
  - name: blockjoin
    rules:
      - record: side:blockjoin_read:increase10m
        expr: sum by (pipeline_namespace, pipeline, pipeline_job, role) (increase(blockjoin_records_read_total[10m]))
      - record: side:blockjoin_rejected:increase10m
        expr: sum by (pipeline_namespace, pipeline, pipeline_job, role) (increase(blockjoin_records_rejected_total[10m]))
      - record: side:blockjoin_joined:increase10m
        expr: sum by (pipeline_namespace, pipeline, pipeline_job, role) (increase(blockjoin_records_joined_total[10m]))

      # Input waits and none is read; input is read and no record gets a verdict; or workers fail and try again all the
      # time. A quiet stream is none of these.
      - alert: BlockjoinStalled
        expr: |
          (
            side:blockjoin_read:increase10m == 0
            and sum by (pipeline_namespace, pipeline, pipeline_job, role) (blockjoin_lag_offsets) > 0
          ) or (
            side:blockjoin_read:increase10m > 0
            and sum by (pipeline_namespace, pipeline, pipeline_job, role) (
              increase(blockjoin_records_joined_total[10m])
              + increase(blockjoin_records_unmatched_total[10m])
              + increase(blockjoin_records_duplicate_total[10m])
            ) == 0
          ) or max by (pipeline_namespace, pipeline, pipeline_job, role) (blockjoin_attention{kind="retrying"}) == 1
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.pipeline }}/{{ $labels.pipeline_job }} has work, and makes no progress.

      - alert: BlockjoinPartnerSilent
        expr: min by (pipeline_namespace, pipeline, pipeline_job, role, partner) (blockjoin_partner_silence_seconds) > 60
        for: 4m
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.pipeline }}/{{ $labels.pipeline_job }} hears nothing from the {{ $labels.partner }}.

      - alert: BlockjoinLogDown
        expr: max by (pipeline_namespace, pipeline, pipeline_job, role) (blockjoin_log_up) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.pipeline }}/{{ $labels.pipeline_job }} cannot read its log.

      - alert: BlockjoinRejectsSurge
        expr: |
          side:blockjoin_rejected:increase10m / side:blockjoin_read:increase10m > 0.05
          and side:blockjoin_rejected:increase10m >= 20
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.pipeline }}/{{ $labels.pipeline_job }} rejects {{ $value | humanizePercentage }} of its records.

      # The last half hour, against the six hours before it.
      - alert: BlockjoinJoinRateFell
        expr: |
          sum_over_time(side:blockjoin_joined:increase10m[30m]) / sum_over_time(side:blockjoin_read:increase10m[30m])
          < 0.7 * sum_over_time(side:blockjoin_joined:increase10m[6h] offset 30m)
            / sum_over_time(side:blockjoin_read:increase10m[6h] offset 30m)
          and avg_over_time(side:blockjoin_read:increase10m[30m]) >= 300
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.pipeline }}/{{ $labels.pipeline_job }} joins only {{ $value | humanizePercentage }} of its records.
