"""Configures logging to standard error: JSON lines, or console format on a terminal."""

import asyncio
import logging
import secrets
import sys
import threading
from contextvars import ContextVar

import structlog
from structlog.typing import EventDict, Processor

# Below the warning level, these log full URLs, headers and query strings.
_VERBOSE_LOGGERS = ("uvicorn", "websockets", "httpx", "httpcore", "stripe", "asyncio")

PROCESS_ID = secrets.token_hex(6)
"""Identifies this process. Unlike the PID, it is unique across nodes and restarts."""
request_id: ContextVar[bytes] = ContextVar("request_id", default=b"")


def configure_logging(level: str) -> None:
    shared_processors: list[Processor] = [
        _add_correlation_id,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
    ]
    structlog.configure(
        processors=[*shared_processors, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=shared_processors,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *_build_renderers()],
        )
    )
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)
    for name in _VERBOSE_LOGGERS:
        logging.getLogger(name).setLevel(max(logging.WARNING, logging.getLogger().level))


def _add_correlation_id(_logger: object, _level: str, event: EventDict) -> EventDict:
    """Add `request_id` during a request, and `work_id` otherwise.

    Each background job runs in its own task, so the task name identifies it at no extra cost.
    """
    if current_request_id := request_id.get():
        event["request_id"] = current_request_id.decode()
        return event
    try:
        task = asyncio.current_task()
    except RuntimeError:
        task = None
    event["work_id"] = f"{PROCESS_ID}-{task.get_name() if task else threading.current_thread().name}".lower()
    return event


def _build_renderers() -> list[Processor]:
    # Use plain tracebacks: rich ones print local variables, which can contain secrets.
    if sys.stderr.isatty():
        formatter = structlog.dev.plain_traceback
        return [structlog.dev.ConsoleRenderer(exception_formatter=formatter, repr_native_str=True)]
    return [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
