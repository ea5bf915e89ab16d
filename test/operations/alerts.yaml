# For `promtool test rules`, which .ci/deploy-check runs. Each case names every alert that fires.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy stream raises nothing, nor does its going quiet
    interval: 1m
    input_series:
      - series: 'blockjoin_records_read_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0+1000x60 60000x60
      - series: 'blockjoin_records_joined_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0+800x60 48000x60
      - series: 'blockjoin_records_rejected_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0+10x60 600x60
      - series: 'blockjoin_records_unmatched_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0x120
      - series: 'blockjoin_records_duplicate_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0x120
      - series: 'blockjoin_lag_offsets{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 3x60 0x60
      - series: 'blockjoin_log_up{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 1x120
      - series: 'blockjoin_partner_silence_seconds{pipeline="ads", pipeline_job="main", role="leader", partner="follower"}'
        values: 5x120
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 85m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 120m
        exp_samples: []

  - name: a partition that moves to another worker raises nothing
    interval: 1m
    input_series:
      - series: 'blockjoin_records_read_total{pipeline="ads", pipeline_job="main", role="leader", instance="a"}'
        values: 0+1000x60 stale
      - series: 'blockjoin_records_joined_total{pipeline="ads", pipeline_job="main", role="leader", instance="a"}'
        values: 0+800x60 stale
      - series: 'blockjoin_records_read_total{pipeline="ads", pipeline_job="main", role="leader", instance="b"}'
        values: _x61 61000+1000x60
      - series: 'blockjoin_records_joined_total{pipeline="ads", pipeline_job="main", role="leader", instance="b"}'
        values: _x61 48800+800x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 110m
        exp_samples: []

  - name: input waits and none is read
    interval: 1m
    input_series:
      - series: 'blockjoin_records_read_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0+1000x10 10000x40
      - series: 'blockjoin_lag_offsets{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0x10 0+5x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="BlockjoinStalled"}', value: 1 }

  - name: input is read and nothing is decided
    interval: 1m
    input_series:
      - series: 'blockjoin_records_read_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0+1000x40
      - series: 'blockjoin_records_joined_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0x40
      - series: 'blockjoin_records_unmatched_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0x120
      - series: 'blockjoin_records_duplicate_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0x120
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="BlockjoinStalled"}', value: 1 }

  - name: the output stays out of reach
    interval: 1m
    input_series:
      - series: 'blockjoin_attention{pipeline="ads", pipeline_job="main", role="leader", kind="retrying"}'
        values: 1x20
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="BlockjoinStalled"}', value: 1 }

  - name: the partner falls silent
    interval: 1m
    input_series:
      - series: 'blockjoin_partner_silence_seconds{pipeline="ads", pipeline_job="main", role="leader", partner="follower"}'
        values: 5x10 65+60x10
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="BlockjoinPartnerSilent"}', value: 1 }

  - name: the log is down for every worker, and not for one alone
    interval: 1m
    input_series:
      - series: 'blockjoin_log_up{pipeline="ads", pipeline_job="main", role="leader", instance="a"}'
        values: 0x20
      - series: 'blockjoin_log_up{pipeline="ads", pipeline_job="main", role="leader", instance="b"}'
        values: 1x10 0x10
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - { labels: '{alertname="BlockjoinLogDown"}', value: 1 }

  - name: rejects surge after a long good run
    interval: 1m
    input_series:
      - series: 'blockjoin_records_read_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 1000000+1000x80
      - series: 'blockjoin_records_rejected_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0x60 0+200x20
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 75m
        exp_samples:
          - { labels: '{alertname="BlockjoinRejectsSurge"}', value: 1 }

  - name: a few rejects in a trickle are no surge
    interval: 1m
    input_series:
      - series: 'blockjoin_records_read_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0+2x30
      - series: 'blockjoin_records_rejected_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0+1x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: the join rate halves
    interval: 1m
    input_series:
      - series: 'blockjoin_records_read_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0+1000x180
      - series: 'blockjoin_records_joined_total{pipeline="ads", pipeline_job="main", role="leader"}'
        values: 0+800x120 96400+400x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 130m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 175m
        exp_samples:
          - { labels: '{alertname="BlockjoinJoinRateFell"}', value: 1 }
