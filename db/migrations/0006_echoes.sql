-- Webhooks that only repeated an unmatched report. They follow it to the order that claims it.
create table echoes (
    parked_id text collate "C",
    webhook_id text collate "C",
    primary key (parked_id, webhook_id)
);
