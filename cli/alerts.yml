# Example Prometheus alerts on what "latency-tracker metrics" writes. Tune the limits to your fleet.
groups:
  - name: latency-tracker
    rules:
      - alert: TasksWaitForCpu
        expr: |
          histogram_quantile(0.99, sum by (instance, le)
            (rate(latency_tracker_wait_seconds_bucket{tracker="wakeup"}[5m]))) > 0.02
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, 1% of waits for a CPU last over 20 ms"

      - alert: CgroupStalls
        expr: rate(latency_tracker_cgroup_stall_seconds_total{tracker!="offcpu"}[5m]) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cgroup }} loses over a quarter of a second each second ({{ $labels.tracker }})"

      - alert: TaskStuck
        expr: increase(latency_tracker_timeouts_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "On {{ $labels.instance }}, a wait outlasted the timeout of {{ $labels.tracker }}"

      - alert: LatencyTrackerLosesWaits
        expr: increase(latency_tracker_lost_total{reason=~"dropped_(full|no_memory)|rate_limited"}[10m]) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.tracker }} on {{ $labels.instance }} keeps losing waits ({{ $labels.reason }})"

      - alert: LatencyTrackerBlind
        expr: |
          latency_tracker_trackers == 0
            or latency_tracker_tracking == 0
            or time() - node_textfile_mtime_seconds{file=~".*latency-tracker.prom"} > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, nothing is tracked or the metrics are stale"
