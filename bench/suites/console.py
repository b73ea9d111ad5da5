"""Measures the console's pages and the checkout page, on the small seeded database."""

import re
from functools import partial

import httpx

from bench.load.calls import Batch, Call, build_http_request
from bench.load.http import TIMEOUT_SECONDS
from bench.run import Run
from bench.targets.paystate import Paystate, open_paystate
from bench.trials import LoadTrial
from bench.workloads import PAYSTATE

QUEUES = ("pending", "anomalies", "refunds", "disputes", "unmatched", "deliveries")
SAMPLE_ORDER_SQL = """
select o.id, o.reference, o.paid_by, w.id from orders o join webhooks w on w.order_id = o.id
where o.status = 'PAID' limit 1
"""
CLOSING_TAG = "</html>"


async def measure_pages(run: Run) -> None:
    async with open_paystate(run, order_count=run.options.small) as paystate:
        order_id, reference, payment_id, webhook_id = await paystate.database.fetchrow(SAMPLE_ORDER_SQL)
        pages = {
            "console orders": ("/console/orders", "SHOP-"),
            "console order": (f"/console/orders/{order_id}", reference),
            "console refund form": (f"/console/actions/refund/{payment_id}?order={order_id}", reference),
            "console overview": ("/console/overview", CLOSING_TAG),
            "console webhook": (f"/console/webhooks/{webhook_id}", CLOSING_TAG),
            **{f"console queue, {name}": (f"/console/queues/{name}", CLOSING_TAG) for name in QUEUES},
            "checkout": ("/pay", CLOSING_TAG),
        }
        headers = {"Cookie": _create_session_cookie(paystate)}
        for name, (path, expected_text) in pages.items():
            prepare_batch = partial(_prepare_page_loads, build_http_request(path, headers), expected_text)
            with run.record_failure(name):
                await run.measure({(f"Page: {name}", PAYSTATE): LoadTrial(paystate, prepare_batch)})


async def _prepare_page_loads(request: bytes, expected_text: str, count: int) -> Batch:
    return Batch([Call(request, lambda page: expected_text in page, bytes.decode)] * count)


def _create_session_cookie(paystate: Paystate) -> str:
    with httpx.Client(base_url=paystate.server.url, timeout=TIMEOUT_SECONDS, trust_env=False) as http:
        csrf_token = re.search(r'name="csrf_token" value="(\w+)"', http.get("/console/sign-in").text)[1]
        http.post("/console/sign-in", data={"csrf_token": csrf_token, "key": paystate.admin_key})
        return "; ".join(f"{name}={value}" for name, value in http.cookies.items())
