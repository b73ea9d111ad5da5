"""Downloads of a period's totals and exports, as CSV or Excel."""

import asyncio
from collections.abc import Iterable
from io import BytesIO
from mimetypes import guess_file_type

from starlette.responses import Response, StreamingResponse

from paystate.db.admin.exports import ExportError
from paystate.db.core.scope import OwnerScope, get_scope
from paystate.domain.auth import Permission
from paystate.domain.core.enums import ExportFormat, ExportType
from paystate.domain.core.money import to_major_units
from paystate.engine.exports.service import ExportRequest, open_writer, spool_export
from paystate.web.console.periods import parse_period
from paystate.web.console.report import AMOUNT_HEADINGS, load_gateway_totals, parse_owner
from paystate.web.console.request_context import Node, PageError, RequestContext

_TOTALS = "totals"
_TOTALS_COLUMNS = [
    *("currency", "gateway", "orders_paid"),
    *("captured", "refunded", "charged_back", "net", "fees", "fee_tax"),
]


class Downloads:
    """Serves downloads. Exports run one at a time, because each holds a connection that payments need."""

    def __init__(self) -> None:
        self._export_lock = asyncio.Lock()

    async def send_file(self, context: RequestContext) -> Response:
        name, extension = context.request.path_params["name"], context.request.path_params["format"]
        if (name != _TOTALS and name not in ExportType) or extension not in ExportFormat:
            raise PageError(404, "Download not found", "Select a download on the report page.")
        principal = await context.graphql_context.require(Permission.READ)
        period, owner, file_format = (
            parse_period(context),
            await parse_owner(context),
            ExportFormat(extension),
        )
        if name == _TOTALS:
            rows = await load_gateway_totals(context, period, owner)
            content = await asyncio.to_thread(_write_totals, rows, file_format)
            return _build_response([content], f"{name}-{period.first_day}-{period.last_day}.{file_format}")
        scope = OwnerScope(owner) if owner else get_scope(principal)
        try:
            request = ExportRequest(
                ExportType(name), file_format, scope, period.start, period.end, period.time_zone
            )
            async with self._export_lock:
                chunks = await spool_export(context.services.database, request)
        except ExportError as error:
            raise PageError(400, "Download not available", str(error)) from None
        return _build_response(chunks, request.file_name, request.media_type)


def _build_response(chunks: Iterable[bytes], file_name: str, media_type: str | None = None) -> Response:
    headers = {"content-disposition": f'attachment; filename="{file_name}"'}
    return StreamingResponse(chunks, headers=headers, media_type=media_type or guess_file_type(file_name)[0])


def _write_totals(rows: list[Node], file_format: ExportFormat) -> bytes:
    file = BytesIO()
    with open_writer(file, file_format, _TOTALS_COLUMNS, _TOTALS) as writer:
        writer.write_rows(
            [row["currency"], row["gateway"], row["ordersPaid"]]
            + [to_major_units(row[key], row["currency"]) for key in AMOUNT_HEADINGS]
            for row in rows
        )
        writer.finish()
    return file.getvalue()
