-- Compare and index stored phone numbers as domain/phones.py reads them.

-- The array holds the code point of the digit zero in each script.
create function normalize_digits(value text) returns text language sql immutable
return (
    select string_agg(coalesce((ascii(symbol) - zero)::text, symbol), '' order by index)
    from string_to_table(normalize(value, nfkc), null) with ordinality as symbols (symbol, index)
    left join unnest(array[
        48, 1632, 1776, 1984, 2406, 2534, 2662, 2790, 2918, 3046, 3174, 3302, 3430, 3558, 3664, 3792, 3872,
        4160, 4240, 6112, 6160, 6470, 6608, 6784, 6800, 6992, 7088, 7232, 7248, 42528, 43216, 43264, 43472,
        43504, 43600, 44016, 66720, 68912, 68928, 69734, 69872, 69942, 70096, 70384, 70736, 70864, 71248,
        71360, 71376, 71386, 71472, 71904, 72016, 72688, 72784, 73040, 73120, 73184, 73552, 90416, 92768,
        92864, 93008, 93552, 118000, 123200, 123632, 124144, 124401, 125264
    ]) as zeros (zero) on ascii(symbol) between zero and zero + 9
);

-- Returns the digits in ASCII, with the leading plus sign and without the extension.
create or replace function normalize_phone(phone text) returns text language plpgsql immutable strict as $$
begin
    if octet_length(phone) > length(phone) then
        phone = regexp_replace(normalize_digits(phone), '[^ -~]', '', 'g');
    end if;
    phone = regexp_replace(phone, '(?<=[0-9])[ ,;(]*(ext[a-z]*|x|#)[ .:=]*[0-9]{1,6}\)?$', '', 'i');
    return case when phone ~ '^[^0-9]*\+' then '+' else '' end
        || regexp_replace(replace(phone, '(0)', ''), '[^0-9]', '', 'g');
end $$;

-- Two numbers that both have a country code must be equal. Otherwise one may be a suffix of the other.
create or replace function is_same_phone(a text, b text) returns boolean language plpgsql immutable strict as $$
declare
    are_international boolean;
begin
    a = normalize_phone(a);
    b = normalize_phone(b);
    are_international = a ~ '^(\+|00)' and b ~ '^(\+|00)';
    a = ltrim(a, '+0');
    b = ltrim(b, '+0');
    return a = b or not are_international and (a like '%' || b or b like '%' || a);
end $$;

-- Earlier search terms omitted the digits of other scripts, and included extensions.
with changed as (
    select * from (
        select id,
            'tel:' || right(regexp_replace(customer_phone, '[^0-9]', '', 'g'), 8) as old_term,
            'tel:' || right(ltrim(normalize_phone(customer_phone), '+'), 8) as new_term
        from orders where customer_phone ~ '[^0-9 +.-]'
    ) terms where old_term <> new_term
), deleted as (
    delete from search_terms where (term, subject_id) in (select old_term, id from changed)
)
insert into search_terms select new_term, id from changed on conflict do nothing;

-- Totals no longer read these tables.
drop index if exists payments_captured_at_idx, refunds_succeeded_at_idx, disputes_created_at_idx;
