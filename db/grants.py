"""Reads the grants of gateway accounts, which are stored on API keys.

A partner's grant is usable while its key is active. Any other owner's grants outlive its keys, so that
replacing a key does not empty its checkout.
"""

from paystate.db.auth import IS_ACTIVE
from paystate.db.core.pool import Connection
from paystate.domain.auth import OWNER_ROLES, Role
from paystate.domain.grants import GatewayGrants


async def load_grants(connection: Connection) -> GatewayGrants:
    rows = await connection.fetch(
        f"""
        select name,
            coalesce(bool_and(role = $2) filter (where {IS_ACTIVE}), bool_or(role = $2)) as is_partner,
            array_remove(array_agg(distinct gateway), null) as granted,
            array_remove(array_agg(distinct gateway) filter (where {IS_ACTIVE}), null) as active,
            array_remove(array_agg(distinct gateway) filter (where role = $2), null) as reserved
        from api_keys left join unnest(gateways) as gateway on true
        where role = any($1)
        group by name
        """,
        OWNER_ROLES,
        Role.PARTNER,
    )
    return GatewayGrants(
        {row["name"]: frozenset(row["active" if row["is_partner"] else "granted"] or ()) for row in rows},
        frozenset(row["name"] for row in rows if row["is_partner"]),
        frozenset(gateway for row in rows for gateway in row["reserved"] or ()),
    )
