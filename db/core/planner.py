"""The BEGIN statements that constrain PostgreSQL's planner."""

# Why the planner is steered: every statement here is written to reach its rows through an index, so that its
# cost does not grow with the tables. Left alone, the planner often chooses otherwise.
#
# Write batches reuse one generic plan per statement, because planning costs more than executing them. A plan
# made while a table was small would scan it, and would still be in use when the table is large. Disabling
# sequential and bitmap scans prevents that. These idioms remove the remaining ways to scan a whole index:
#   order by id || ''        sorts the matching rows instead of scanning the primary key in order
#   a join plus id = any()   gives the join an index condition
#   num_nulls(x) = 1         means `x is null`, but does not match a partial index
#   lateral (... offset 0)   keeps a subquery as one index lookup per row
BEGIN_WRITE_BATCH = """
begin isolation level read committed;
set local synchronous_commit = on;
set local lock_timeout = '1s';
set local idle_in_transaction_session_timeout = '10s';
set local plan_cache_mode = force_generic_plan;
set local enable_seqscan = off;
set local enable_bitmapscan = off;
set local jit = off
"""

# Lists and totals are planned for their arguments, because a small and a large owner, or a rare and a common
# status, need different starting indexes. Only nested loops may follow: other joins read whole indexes.
BEGIN_CUSTOM_PLAN = """
begin read only;
set local plan_cache_mode = force_custom_plan;
set local enable_seqscan = off;
set local enable_bitmapscan = off;
set local enable_hashjoin = off;
set local enable_mergejoin = off;
set local max_parallel_workers_per_gather = 0;
set local jit = off
"""
