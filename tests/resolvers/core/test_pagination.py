async def test_blank_cursor_returns_first_page(api):
    await api.pay()
    for name in ("events", "orders", "deliveries"):
        document = f"query ($after: String) {{ {name}(after: $after) {{ nodes {{ id }} }} }}"
        assert (
            await api.query(document, after="")
            == await api.query(document, after=" ")
            == await api.query(document)
        )
