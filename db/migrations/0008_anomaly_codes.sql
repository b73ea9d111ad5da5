-- Replaces two uses of text as data: the fingerprint 'erased' becomes a column, and anomalies are identified
-- by a code and parameters instead of by their message.

alter table orders add is_erased boolean not null default false;
drop trigger erase_webhook_bodies on orders;
update orders set is_erased = true, fingerprint = '' where fingerprint = 'erased';

create trigger erase_webhook_bodies after update of is_erased on orders for each row
when (new.is_erased and not old.is_erased) execute function erase_webhooks();

create or replace function erase_matched_webhook() returns trigger language plpgsql as $$
begin
    if (select is_erased from orders where id = new.order_id) then
        new.body = '';
    end if;
    return new;
end $$;

alter table anomalies add code text, add parameters json;

-- '4.00 INR' always had as many decimals as its currency, so removing the point gives minor units.
create function parse_money(input text) returns jsonb language sql immutable strict
return jsonb_build_object(
    'amount', replace(split_part(input, ' ', 1), '.', '')::numeric,
    'currency', nullif(substring(input from ' (.*)$'), 'minor units')
);

create function parse_status(label text) returns text language sql immutable
return upper(replace(label, ' ', '_') collate "C");

-- 'Refund r1 of 4.00 INR was reported failed'. The id and the amount are optional; an unknown status is quoted.
create function parse_report(input text) returns jsonb language sql immutable
return (
    select jsonb_build_object(
        'subject', parse_status(parts[1]),
        'gateway_id', nullif(substr(coalesce(id_and_amount[1], parts[2]), 2), ''),
        'money', parse_money(id_and_amount[2]),
        'status', case when parts[3] not like '''%' then parse_status(parts[3]) end,
        'unknown_status', substring(parts[3] from '^''(.*)''$')
    )
    from regexp_match(input, '^([A-Za-z]+)(.*) was reported (.*)$') parts,
        regexp_match(parts[2], '^(.*) of (-?[0-9]+(?:\.[0-9]+)? (?:minor units|[^ ]+))$') id_and_amount
);

create function parse_parameters(names text[], inputs text[]) returns json language sql immutable
return (
    select coalesce(json_object_agg(name, case
        when name = 'report' then parse_report(input)
        when name = 'status' then to_jsonb(parse_status(input))
        when name in ('amount', 'captured', 'expected', 'excess', 'recorded') then parse_money(input)
        else to_jsonb(input)
    end), '{}')
    from unnest(names, inputs) parameter (name, input) where name is not null
);

-- The messages of release 0.1.0. `names` has the parameter of each group; REPORT and MONEY are groups too.
with legacy_messages (kind, code, names, pattern) as (values
    ('AMOUNT_MISMATCH', 'CAPTURE_AMOUNT_MISMATCH', '{captured,expected}'::text[],
        'MONEY was captured for an order of MONEY\. Accept it, or refund it\.'),
    ('AMOUNT_MISMATCH', 'CAPTURE_EXCEEDS_ORDER', '{captured,expected}',
        'MONEY was captured for an order of MONEY\. Accept it, or refund the excess\.'),
    ('NEGATIVE_NET', 'NEGATIVE_NET', '{excess}',
        'Refunds and chargebacks have taken MONEY more than was captured\.'),
    ('REFUND_FAILED', 'REFUND_FAILED', '{amount}',
        'A refund of MONEY failed, and the customer does not have the money\.'),
    ('REFUND_OWED', 'REFUND_OWED_BLOCKED', '{amount}', 'A refund of MONEY is owed\. Wait: .*'),
    ('REFUND_OWED', 'REFUND_OWED_EXTERNAL', '{amount}', 'A refund of MONEY is owed\. The money was taken outside .*'),
    ('REFUND_OWED', 'REFUND_OWED_READ_ONLY', '{amount,gateway}',
        'A refund of MONEY is owed\. Paystate moves no money through (.*): refund it there\.'),
    ('REFUND_OWED', 'REFUND_OWED_AMBIGUOUS', '{amount,gateway}',
        'A refund of MONEY is owed\. A refund through (.*) could hit the other payment .*'),
    ('REFUND_OWED', 'REFUND_OWED_UNVERIFIED', '{amount}', 'A refund of MONEY is owed\. Only a report says .*'),
    ('REFUND_EXCEEDS_CAPTURE', 'REPORT_EXCEEDS_CAPTURE', '{report}',
        'REPORT, which with the other refunds is more than was captured\.'),
    ('UNMATCHED_REPORT', 'REPORT_WITHOUT_CAPTURE', '{report}', 'REPORT, but no capture of that payment is known\.'),
    ('UNMATCHED_REPORT', 'REPORT_UNMATCHED', '{report,gateway}', 'REPORT by (.*), and matches no attempt\.'),
    ('UNKNOWN_STATUS', 'REPORT_STATUS_UNKNOWN', '{report}', 'REPORT, a status that Paystate does not know\.'),
    ('STALE_REPORT', 'REPORT_STALE', '{report,status}', 'REPORT when it was already ([a-z ]+)\.'),
    ('CONFLICTING_REPORT', 'CONFLICT_ZERO_AMOUNT', '{report}', 'REPORT, but it has no amount above zero\.'),
    ('CONFLICTING_REPORT', 'CONFLICT_INVALID_AMOUNT', '{report}', 'REPORT, but no money can move by that amount\.'),
    ('CONFLICTING_REPORT', 'CONFLICT_CORRECTED', '{report,status}',
        'REPORT, but an admin has corrected it to ([a-z ]+)\.'),
    ('CONFLICTING_REPORT', 'CONFLICT_CAPTURE', '{report,captured}', 'REPORT, but MONEY is on record as captured\.'),
    ('CONFLICTING_REPORT', 'CONFLICT_CURRENCY', '{report,currency}', 'REPORT, but the payment is in ([^ ]+)\.'),
    ('CONFLICTING_REPORT', 'CONFLICT_REFUND_NOT_SENT', '{report}', 'REPORT, but it names no refund that was sent\.'),
    ('CONFLICTING_REPORT', 'CONFLICT_REFUND_AMOUNT', '{report,recorded}', 'REPORT, but it is on record as MONEY\.'),
    ('CONFLICTING_REPORT', 'CAPTURE_ONLY_AUTHORIZED', '{}', 'The payment was reported as a success, but .*'),
    ('RECONCILIATION_MISMATCH', 'MISMATCH_NO_CAPTURE', '{report,gateway}',
        'REPORT by ([^ ]+), but the record has no capture that it fits\.'),
    ('RECONCILIATION_MISMATCH', 'MISMATCH_STATUS', '{report,gateway,status}',
        'REPORT by ([^ ]+), but the record has it as ([a-z ]+)\.'),
    ('RECONCILIATION_MISMATCH', 'MISMATCH_RECORD', '{report,gateway,recorded,status}',
        'REPORT by ([^ ]+), but the record has MONEY as ([a-z ]+)\.'),
    ('RECONCILIATION_MISMATCH', 'MISMATCH_NOT_LISTED', '{captured,payment_id,gateway}',
        'The record has MONEY as captured by ([^ ]+), a payment that ([^ ]+) does not list\.'),
    ('RECONCILIATION_MISMATCH', 'MISMATCH_UNREADABLE', '{gateway,reason}',
        '([^ ]+) lists something about this payment that could not be applied\. (.*)'),
    ('GATEWAY_CALL_FAILED', 'OPERATION_REJECTED', '{operation,reason}', 'The (capture|void) was not made\. (.*)'),
    ('GATEWAY_CALL_FAILED', 'OPERATIONS_FAILING', '{reason}',
        'Money is waiting to be moved, and Paystate keeps trying\. (.*)'),
    ('GATEWAY_CALL_FAILED', 'POLL_REJECTED', '{reason}', 'The payment cannot be checked\. (.*)'),
    ('GATEWAY_CALL_FAILED', 'CLOSE_REJECTED', '{reason}',
        'The gateway''s order could not be closed, and may still be paid\. (.*)'),
    ('GATEWAY_CALL_FAILED', 'REFUND_STUCK', '{amount,reason}',
        'A refund of MONEY may or may not go out\. (.*) Do not refund it by hand\. .*'),
    ('ILLEGAL_TRANSITION', 'ORDER_STATUS_INVALID', '{status,action}',
        'The order is ([A-Z_]+), so it cannot be ([a-z]+)\.'),
    ('ILLEGAL_TRANSITION', 'ORDER_REJECTS_LATE_PAYMENT', '{}',
        'The order is past its hold, and takes no late payment\.')
),
patterns as materialized (
    select kind, code, names, '^' || replace(
        replace(pattern, 'MONEY', '(-?[0-9]+(?:\.[0-9]+)? [^ ]+)'),
        'REPORT', '((?:Payment|Refund|Inquiry|Chargeback)(?: .*)? was reported .*)'
    ) || '$' as pattern
    from legacy_messages
)
update anomalies a set (code, parameters) = (
    select coalesce(parsed.code, 'TEXT'), coalesce(parsed.parameters, json_build_object('text', a.message))
    from (select) default_row left join (
        select p.code, parse_parameters(p.names, regexp_match(a.message, p.pattern)) as parameters
        from patterns p where p.kind = a.kind and a.message ~ p.pattern limit 1
    ) parsed on true
);

alter table anomalies alter code set not null, alter parameters set not null;
drop function parse_parameters, parse_report, parse_status, parse_money;
