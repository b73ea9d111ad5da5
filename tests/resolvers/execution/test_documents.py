import pytest
import strawberry

from paystate.resolvers.execution.documents import MAX_CACHED_CHARACTERS, MAX_CACHED_DOCUMENTS, DocumentCache
from paystate.resolvers.execution.schema import Api
from tests.support.sample_schema import get_error_codes, translate_error


@pytest.mark.parametrize(
    ("count", "padding"), [(MAX_CACHED_DOCUMENTS, 0), (10, MAX_CACHED_CHARACTERS // 10)], ids=["many", "long"]
)
def test_cache_evicts_least_recently_used_document(api, count, padding):
    documents = DocumentCache(api._schema)
    retained = documents.get_operation("{ caller }", None)
    evicted = documents.get_operation("{ once: caller }", None)
    for number in range(count):
        documents.get_operation(f"{{ a{number}: caller }}" + " " * padding, None)
        assert documents.get_operation("{ caller }", None) is retained
    assert documents.get_operation("{ once: caller }", None) is not evicted


async def test_operation_is_selected_by_name(execute):
    text = "query A { a: caller } query B { b: caller }"
    assert (await execute(text, operation_name="B")).data == {"b": None}
    assert get_error_codes(await execute(text)) == ["BAD_REQUEST"]
    assert get_error_codes(await execute(text, operation_name="C")) == ["BAD_REQUEST"]


def test_schema_with_async_nested_field_is_rejected():
    @strawberry.type
    class Child:
        @strawberry.field
        async def async_field(self) -> int:
            return 1

    @strawberry.type
    class Query:
        @strawberry.field
        async def child(self) -> Child:
            return Child()

    with pytest.raises(TypeError, match=r"Child\.asyncField"):
        Api(query=Query, translate_error=translate_error)
