"""The statements of one capture. With BEGIN and COMMIT there are twelve; pgbench runs the same text."""

import re

_SELECT_PAYMENT = "select id, order_id, status, amount from payments"
_INSERT_HISTORY = "insert into history (order_id, subject, from_status, to_status, event_id)"
_INSERT_LEDGER = "insert into ledger (order_id, account, amount)"


class Statement:
    """SQL with pgbench's named parameters, convertible to asyncpg's numbered ones."""

    def __init__(self, sql: str) -> None:
        self.sql = sql
        self._parameter_names = re.findall(r"(?<!:):(\w+)", sql)
        numbers = iter(range(1, len(self._parameter_names) + 1))
        self._numbered_sql = re.sub(r"(?<!:):\w+", lambda _: f"${next(numbers)}", sql)

    def bind_parameters(self, values: dict[str, object]) -> tuple[object, ...]:
        return self._numbered_sql, *(values[name] for name in self._parameter_names)


LOCK_PAYMENT = Statement(f"{_SELECT_PAYMENT} where id = :payment for update")
LOCK_GATEWAY_PAYMENT = Statement(f"{_SELECT_PAYMENT} where gateway_order_id = :gateway_order for update")
LOCK_ORDER = Statement("select id, status, version, amount from orders where id = :order for update")
FIND_EVENT = Statement("select 1 from history where event_id = :event")
NOTIFY = Statement("select pg_notify('orders', :order::bigint::text)")
WRITES = (
    Statement("update payments set status = 'CAPTURED', captured_at = now() where id = :payment"),
    Statement(f"{_INSERT_HISTORY} values (:order, 'payment', :payment_status, 'CAPTURED', :event)"),
    Statement("update orders set status = 'PAID', version = version + 1, paid_at = now() where id = :order"),
    Statement(f"{_INSERT_HISTORY} values (:order, 'order', :order_status, 'PAID', null)"),
    Statement(f"{_INSERT_LEDGER} values (:order, 'gateway', :amount)"),
    Statement(f"{_INSERT_LEDGER} values (:order, 'sales', -(:amount::bigint))"),
    NOTIFY,
)
CAPTURE = (LOCK_PAYMENT, LOCK_ORDER, FIND_EVENT, *WRITES)
