rule_files:
  - alerts.yml

scrape_configs:
  - job_name: paystate
    scrape_interval: 15s
    authorization:
      # From `paystate key create prometheus --role metrics`.
      credentials_file: paystate.key
    static_configs:
      - targets: ["10.0.0.11:8000", "10.0.0.12:8000"]
