-- Renames tables, columns, indexes, triggers and functions to standard terms. No data changes.

alter table orders rename lapsed to is_expired;
alter table orders rename given_up_as to timeout_status;

alter table payments rename series_id to first_attempt_id;
alter table payments rename slow to is_delayed_method;
alter table payments rename gave_up to timed_out;
alter table payments rename may_be_hold to is_capture_unconfirmed;
alter index payments_at_gateway rename to payments_gateway_id_key;

alter table series rename to gateway_orders;
alter table gateway_orders rename checks to poll_count;
alter table gateway_orders rename failures to failure_count;
alter table gateway_orders rename asks to polls_requested;
alter table gateway_orders rename asks_answered to polls_completed;
alter table gateway_orders rename constraint series_order_id_fkey to gateway_orders_order_id_fkey;
alter index series_pkey rename to gateway_orders_pkey;
alter index series_at_gateway rename to gateway_orders_gateway_id_key;
alter index series_of_order rename to gateway_orders_order_id_idx;
alter index series_due rename to gateway_orders_next_check_at_idx;

alter table refunds rename cleared to is_sendable;
alter index refunds_under_way rename to refunds_in_progress_idx;
alter table parked_reports rename tries to attempt_count;
alter table deliveries rename tries to attempt_count;
alter table delivery_endpoints rename failures to failure_count;
alter index webhooks_judged_once rename to webhooks_digest_key;

alter table receipts rename to idempotency_keys;
alter index receipts_pkey rename to idempotency_keys_pkey;
alter table echoes rename to duplicate_webhooks;
alter index echoes_pkey rename to duplicate_webhooks_pkey;
alter table moves rename to allowed_transitions;
alter index moves_pkey rename to allowed_transitions_pkey;
alter table claims rename to job_leases;
alter table job_leases rename lane to queue_name;
alter table job_leases rename until to expires_at;
alter index claims_pkey rename to job_leases_pkey;
alter table budgets rename to gateway_rate_limits;
alter table gateway_rate_limits rename free_at to next_available_at;
alter index budgets_pkey rename to gateway_rate_limits_pkey;
alter table sandbox_books rename to sandbox_orders;
alter index sandbox_books_pkey rename to sandbox_orders_pkey;

alter index orders_due rename to orders_due_at_idx;
alter index orders_created rename to orders_created_at_idx;
alter index orders_paid rename to orders_paid_at_idx;
alter index payments_of_order rename to payments_order_id_idx;
alter index payments_captured rename to payments_captured_at_idx;
alter index payments_pending rename to payments_pending_idx;
alter index refunds_of_order rename to refunds_order_id_idx;
alter index refunds_by_status rename to refunds_status_idx;
alter index refunds_created rename to refunds_created_at_idx;
alter index refunds_succeeded rename to refunds_succeeded_at_idx;
alter index disputes_by_deadline rename to disputes_deadline_idx;
alter index disputes_open rename to disputes_open_idx;
alter index disputes_created rename to disputes_created_at_idx;
alter index anomalies_of_order rename to anomalies_order_id_idx;
alter index anomalies_open rename to anomalies_open_idx;
alter index failed_webhooks rename to anomalies_failed_webhook_idx;
alter index parked_of_order rename to parked_reports_order_id_idx;
alter index parked_by_ref rename to parked_reports_gateway_ref_idx;
alter index unmatched_due rename to parked_reports_unmatched_due_at_idx;
alter index unmatched_by_age rename to parked_reports_unmatched_idx;
alter index webhooks_of_order rename to webhooks_order_id_idx;
alter index webhooks_due rename to webhooks_retry_at_idx;
alter index webhooks_not_applied rename to webhooks_outcome_idx;
alter index webhooks_without_order rename to webhooks_without_order_idx;
alter index webhooks_by_event rename to webhooks_event_id_idx;
alter index paid_once rename to events_order_paid_key;
alter index events_of_owner rename to events_owner_idx;
alter index ledger_of_order rename to ledger_entries_order_id_idx;
alter index ledger_by_time rename to ledger_entries_created_at_idx;
alter index deliveries_fresh rename to deliveries_first_attempt_idx;
alter index deliveries_to_retry rename to deliveries_retry_idx;
alter index deliveries_waiting rename to deliveries_pending_idx;
alter index deliveries_ended rename to deliveries_completed_idx;
alter index deliveries_failing rename to deliveries_failing_idx;
alter index deliveries_of_endpoint rename to deliveries_endpoint_id_idx;
alter index deliveries_of_order rename to deliveries_order_id_idx;
alter index attempts_of_delivery rename to delivery_attempts_delivery_number_idx;

alter function post_entries rename to update_balances;
alter function deadline rename to get_dispute_deadline;
alter function phone_digits rename to normalize_phone;
alter function same_phone rename to is_same_phone;
alter function refuse_change rename to reject_modification;
alter function is_wanted rename to matches_event_type;
alter function queue_alert rename to enqueue_anomaly_delivery;

alter trigger in_sequence on events rename to check_event_sequence;
alter trigger balanced on ledger_entries rename to update_balances;
alter trigger erased on orders rename to erase_webhook_bodies;
alter trigger matched_late on webhooks rename to erase_matched_body;
alter trigger alerted on anomalies rename to enqueue_anomaly_delivery;
alter trigger covered on refunds rename to check_refund_total;
alter trigger covered_new on refunds rename to check_refund_total_on_insert;

do $$
declare
    table_name text;
begin
    foreach table_name in array array['orders', 'payments', 'refunds', 'disputes'] loop
        execute format('alter trigger kept on %I rename to prevent_delete', table_name);
        execute format('alter trigger told on %I rename to check_status_history', table_name);
        execute format('alter trigger told_new on %I rename to check_status_history_on_insert', table_name);
    end loop;
end $$;

-- A PL/pgSQL body is stored as text, so it does not follow a rename.
-- Its scalar subqueries limit the planner to one index probe for each row.
create or replace function check_events() returns trigger language plpgsql as $$
begin
    if exists (
        select from written e
        where (e.to_status is not null and (
                select true from allowed_transitions t
                where (t.subject, t.from_status, t.to_status) = (e.subject, coalesce(e.from_status, ''), e.to_status)
            ) is null)
            or (e.version > 1 and (
                select true from events p where p.order_id = e.order_id and p.version = e.version - 1
            ) is null)
            or (select o.version >= e.version from orders o where o.id = e.order_id) is not true
    ) then
        raise check_violation using message = 'an event must be an allowed transition, and the next version of its order';
    end if;
    return null;
end $$;

create or replace function enqueue_anomaly_delivery() returns trigger language plpgsql as $$
begin
    insert into deliveries (endpoint_id, event_id, event_type, anomaly_id, queued_at, due_at, created_at)
    select id, 'evt_' || split_part(new.id, '_', 2), 'anomaly.opened', new.id,
        new.created_at, new.created_at, new.created_at
    from delivery_endpoints
    where not deleted and partner is null and matches_event_type(event_types, 'anomaly.opened');
    return null;
end $$;
