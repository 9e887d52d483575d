# Prometheus alert rules for the /metrics of `jobnet web`. See docs/web.md.
groups:
  - name: jobnet
    rules:
      # A counter first appears with its first refusal, which increase() alone would miss.
      - alert: JobnetJobsRefused
        expr: |
          max by (host, class, reason) (
            increase(jobnet_refusals_total[10m]) > 0
            or (
              jobnet_refusals_total unless last_over_time(jobnet_refusals_total[1h] offset 10m)
              and on (instance) max_over_time(jobnet_broker_up[1h] offset 10m) == 1
            )
          )
        labels: {severity: warning}
        annotations:
          summary: "Jobs failed to start on {{ $labels.host }}{{ with $labels.class }}!{{ . }}{{ end }}: {{ $labels.reason }}."
          description: The Hosts page lists them. Mend the cause, and then rerun their runs.

      # Sooner than the manager gives a host up, which by default takes 5 minutes.
      - alert: JobnetHostSilent
        expr: max by (host) (jobnet_host_online) == 0 unless max by (host) (jobnet_host_drained) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.host }} is silent."
          description: Start its agent, or drain it so that its unstarted jobs are not given up on.

      - alert: JobnetNoManager
        expr: max(jobnet_manager_leading) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No jobnet manager leads.
          description: Running jobs go on, but no job is sent and no schedule fires.

      - alert: JobnetBrokerFull
        expr: max(jobnet_problems{kind="broker_full"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The jobnet broker is full, and refuses new runs.
          description: Raise its maxmemory, shorten the manager's --keep, or run `jobnet purge`.

      # The kinds that are left out have alerts of their own.
      - alert: JobnetNeedsAPerson
        expr: max by (kind) (jobnet_problems{kind!~"broker_full|host_offline|no_manager"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "jobnet has a problem: {{ $labels.kind }}."
          description: "`jobnet health` says what is wrong, and what to do."

      # While this fires, none of the others can.
      - alert: JobnetUnreachable
        expr: absent(jobnet_broker_up == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The jobnet broker is away, or `jobnet web` cannot be scraped.
