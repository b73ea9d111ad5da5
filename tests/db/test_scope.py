import pytest

from paystate.db.core.query_builder import Where
from paystate.db.core.scope import ALL_OWNERS, OwnerScope
from paystate.db.owners import match_owner


@pytest.mark.parametrize("owner", [None, ""])
def test_owner_scope_requires_a_name(owner):
    with pytest.raises(ValueError, match="owner must be a name"):
        OwnerScope(owner)


@pytest.mark.parametrize("scope", [None, "acme"])
def test_add_scope_rejects_other_types(scope):
    with pytest.raises(TypeError, match="scope must be"):
        Where().add_scope("owner = {}", scope)


def test_required_condition_rejects_none():
    with pytest.raises(ValueError, match="is None"):
        Where().add("owner = {}", None)


def test_only_optional_conditions_and_all_owners_are_omitted():
    where = Where()
    where.add_optional("status = {}", None)
    where.add_scope("partner = {}", ALL_OWNERS)
    where.add_optional("open = {}", False)
    where.add_scope("owner = {}", OwnerScope("acme"))

    assert (str(where), where.arguments) == ("open = $1 and owner = $2", [False, "acme"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [("  acme   SHOP ", "Acme Shop"), ("élan", "élan"), ("Élan", "Élan"), ("acme", None)],
)
def test_match_owner_ignores_case_and_prefers_exact_match(name, expected):
    assert match_owner(name, ["Acme Shop", "Élan", "élan"]) == expected
