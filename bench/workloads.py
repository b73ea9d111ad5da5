"""The workload and target names that the suites and the reports share."""

PAYSTATE, BASELINE, PGBENCH, VENDURE = "Paystate", "baseline", "pgbench", "Vendure"

CAPTURE = "Capture by mutation"
WEBHOOK = "Capture by signed webhook"
READ_ORDER = "One order with attempts and events"
READ_PAGE = "50 orders with attempts and events"
SINGLE_CLIENT_CAPTURE = "Capture by mutation, one client"
SINGLE_CLIENT_WEBHOOK = "Capture by signed webhook, one client"
UPDATE_LATENCY = "Capture to checkout update"
IDLE_CHECKOUTS = "Capture to checkout update, with idle checkouts"
FAN_OUT = "One change to many subscribers"
NORMAL_DISK = "Webhooks, normal disk"
SLOW_DISK = "Webhooks, slow disk"

WORKERS_CAPTURE = "Worker count: capture by mutation"
WORKERS_WEBHOOK = "Worker count: capture by signed webhook"

SMALL_DATABASE, LARGE_DATABASE = "small database", "large database"
SCALE_CAPTURE = "Database size: capture by mutation"
SCALE_WEBHOOK = "Database size: capture by signed webhook"
SCALE_CREATE = "Database size: orderCreate"
SCALE_ORDER = "Database size: order page"
SCALE_LIST = "Database size: newest orders"
SCALE_FILTER = "Database size: orders in one status"
SCALE_SEARCH = "Database size: search"
SCALE_TOTALS = "Database size: a year's totals, one client"
YEAR_TOTALS, ONE_ORDER = "totals", "one order"
SCALE_WORKLOADS = (
    SCALE_CAPTURE,
    SCALE_WEBHOOK,
    SCALE_CREATE,
    SCALE_ORDER,
    SCALE_LIST,
    SCALE_FILTER,
    SCALE_SEARCH,
)
