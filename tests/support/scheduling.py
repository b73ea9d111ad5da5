"""Orders the tests so that the longest start first, and none of them runs alone at the end."""

# Longest first.
LONG_TEST_NAMES = [
    "test_open_order_state_is_independent_of_report_order",
    "test_invariants_hold_under_every_fault",
    "test_edge_case_values_cause_no_internal_errors",
    "test_rolling_restart_under_load_loses_no_orders_or_events",
    "test_operations_page_commands_succeed_in_sequence",
    "test_job_runner_matches_model",
]


def move_long_tests_first(items, worker_count):
    """Move the long tests to the start of the contiguous slices that `--dist=worksteal` gives to workers."""
    long_items = [item for name in LONG_TEST_NAMES for item in items if item.name == name]
    other_items = [item for item in items if item.name not in LONG_TEST_NAMES]
    ordered_items = []
    for worker_index in range(worker_count):
        slice_size = (len(items) - len(ordered_items)) // (worker_count - worker_index)
        first_items = long_items[worker_index::worker_count]
        other_count = max(slice_size - len(first_items), 0)
        ordered_items += first_items + other_items[:other_count]
        del other_items[:other_count]
    return ordered_items + other_items
