# Counters are per node, so use sum. Every node reports the same database gauges, so use max.
groups:
  - name: paystate
    rules:
      - alert: PaystateNodeDown
        expr: up{job="paystate"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is unreachable, or rejects the API key."}

      - alert: PaystateDatabaseDown
        expr: paystate_database_up == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot write to the database; its log has the cause."}

      # Without these gauges, the alerts that use them cannot fire.
      - alert: PaystateDatabaseSlow
        expr: paystate_database_up == 1 unless paystate_oldest_pending_seconds
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} cannot read its database gauges within 2 s."}

      - alert: PaystateOpenAnomalies
        expr: max by (kind) (paystate_open_anomalies) > 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "{{ $value }} anomalies of kind {{ $labels.kind }} require operator action."}

      - alert: PaystateWebhooksNotStored
        expr: sum by (gateway) (increase(paystate_webhooks_total{outcome="unavailable"}[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations: {summary: "Webhooks from {{ $labels.gateway }} fail with 503; it may disable the endpoint."}

      - alert: PaystateWebhookSecretWrong
        expr: >-
          sum by (gateway) (rate(paystate_webhooks_total{outcome="bad_signature"}[15m]))
          / sum by (gateway) (rate(paystate_webhooks_total[15m])) > 0.5
        for: 20m
        labels: {severity: ticket}
        annotations: {summary: "Most webhooks to {{ $labels.gateway }} fail signature verification."}

      - alert: PaystateGatewayFailing
        expr: >-
          sum by (gateway) (rate(paystate_gateway_calls_total{result!="ok"}[5m]))
          / sum by (gateway) (rate(paystate_gateway_calls_total[5m])) > 0.2
        for: 10m
        labels: {severity: page}
        annotations: {summary: "Over 20% of the calls to {{ $labels.gateway }} fail."}

      - alert: PaystateGatewaySlow
        expr: >-
          histogram_quantile(0.9, sum by (gateway, le) (rate(paystate_gateway_call_seconds_bucket[5m]))) > 5
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "Over 10% of the calls to {{ $labels.gateway }} take over 5 s."}

      - alert: PaystateDueWorkLate
        expr: max by (work) (paystate_due_lag_seconds{work!="reconciliations"}) > 300
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Due {{ $labels.work }} are {{ $value | humanizeDuration }} late."}

      - alert: PaystateReconciliationLate
        expr: max(paystate_due_lag_seconds{work="reconciliations"}) > 6 * 3600
        labels: {severity: ticket}
        annotations: {summary: "A reconciliation has not finished six hours after it was due."}

      # Raise this to 14 days if you accept delayed payment methods (bank debits).
      - alert: PaystateAttemptStuck
        expr: max(paystate_oldest_pending_seconds) > 6 * 3600
        labels: {severity: ticket}
        annotations: {summary: "An attempt has been pending for {{ $value | humanizeDuration }}."}

      - alert: PaystateEndpointFailing
        expr: max(paystate_failing_endpoints) > 0
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "A partner's endpoint has been failing for 30 minutes."}

      - alert: PaystateDeliveriesGivenUp
        expr: sum(increase(paystate_deliveries_total{result="given_up"}[1h])) > 0
        labels: {severity: ticket}
        annotations: {summary: "Deliveries exhausted their retries. Replay them when the endpoint recovers."}
