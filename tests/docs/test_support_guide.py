import re
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "support.md"


async def test_support_guide_operations_find_and_erase_customer(api):
    admin = await api.as_role("admin")
    order = await api.create_order(customer={"email": "asha@example.com", "phone": "9876543210"})
    operations = re.findall(r"```graphql\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)
    search_result, *_, erased = [await admin.query(operation) for operation in operations]
    assert (
        [node["id"] for node in search_result["orders"]["nodes"]]
        == erased["customerErase"]["orderIds"]
        == [order["id"]]
    )
