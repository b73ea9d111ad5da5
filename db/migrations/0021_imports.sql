-- Orders imported from a legacy system.

alter table orders add imported_at timestamptz, add import_restriction text;

-- Imported history has negative positions. It is therefore not part of the feed, and does not lock the feed's row.
create sequence imported_event_positions minvalue -4000000000000000 maxvalue -1 start -4000000000000000 cache 1000;
