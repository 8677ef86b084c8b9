"""Only checked by mypy, with the tools.py that sdk/run generates. Each ignored error must be there."""

from decimal import Decimal
from typing import Any, Literal, assert_type

from tools import ApiIssue, ApiIssueInput, AsyncErrand, Errand

import errand_sdk

errand = Errand(project=".")
body: ApiIssueInput = {"title": "t", "password": "p"}

for issue in assert_type(errand.exec("api.issues.list").data, list[ApiIssue]):
    assert_type(issue["id"], int)
    assert_type(issue["assignee"], str | None)
    assert_type(issue["parent"], ApiIssue | None)
    assert_type(issue["children"][0]["title"], str)
    issue["password"]  # type: ignore[typeddict-item]
errand.exec("api.issues.list", {"params": {"state": "open"}, "headers": {"X-Other": "1"}}, key="k")
nested: ApiIssueInput = {**body, "weight": Decimal(1), "parent": None, "children": [body], "labels": {"a": "b"}}
assert_type(errand.exec("api.issues.create", {"params": {"owner": "a"}, "body": nested}).data, ApiIssue | None)
errand.exec("api.issues.lst")  # type: ignore[call-overload]
errand.exec("api.issues.list", {"params": {"state": "shut"}})  # type: ignore[call-overload]
errand.exec("api.issues.list", {"params": {"owner": "pinned"}})  # type: ignore[call-overload]
errand.exec("api.issues.create")  # type: ignore[call-overload]
errand.exec("api.issues.create", {"params": {"owner": "a"}, "body": {"password": "p"}})  # type: ignore[call-overload]
errand.exec("api.issues.list", kee="k")  # type: ignore[call-overload]

# These options change what data is.
assert_type(errand.exec("api.issues.list", jq="length").data, Any)
assert_type(errand.exec("api.issues.list", paginate=True).data, Any)
errand.exec("api.issues.list", {"params": {"state": "shut"}}, jq="length")  # type: ignore[call-overload]

pet = errand.exec("api.pets.create", {"body": {"kind": "cat", "name": "Tom", "lives": 9}}).data
if pet["kind"] == "cat":
    assert_type(pet["lives"], int)
errand.exec("api.pets.create", {"body": {"kind": "cat", "name": "Tom"}})  # type: ignore[call-overload]

errand.exec("api.class.import", {"body": {"class": "c", "": 1, "+1": {"a": 1}, "-1": {"a": "1"}, 'größe "x"\n': True}})
quote: Literal['a"b\\', "${x}\n\a", "😀\u2028", 3, True, None]
errand.exec("api.class.import", {"body": {"quote": quote, "open": {"a": 1, "b": 2}}})  # noqa: F821
errand.exec("api.class.import", {"body": {"quote": "a"}})  # type: ignore[call-overload]
assert_type(errand.exec("api.files.upload", {"body": {"scan": {"$text": "a", "filename": "a.txt"}}}).data, Any)

found = errand.exec("books.query.book", {"body": {"id": "1", "where": {"and": [{"genre": "PROSE"}]}}})
if book := found.data["data"]["book"]:
    assert_type(book["genre"], Literal["POETRY", "PROSE"] | None)
assert_type(errand.exec("books.query.book", {"body": {"id": "1"}, "params": {"select": "{id}"}}).data, Any)
for hit in errand.exec("books.find", {"body": {"text": "t"}}).data["data"]["hits"]:
    assert_type(hit["title"] if hit["__typename"] == "Book" else hit["name"], str)

assert_type(errand.exec("notes.text", {"body": {"note": {"value": "a"}}}).data["note"]["value"], str)
errand.exec("notes.text", {"body": {"note": {"value": 1}}})  # type: ignore[call-overload]

untyped: errand_sdk.Errand = errand
result: errand_sdk.Result = errand.exec("api.issues.list")
assert_type(untyped.exec(input(), {"anything": 1}).data, Any)


async def later(errand: AsyncErrand) -> None:
    assert_type((await errand.exec("notes.count", {"body": {"note": {"value": 1}}})).data["note"]["value"], int)
    await errand.exec("notes.cuont")  # type: ignore[call-overload]
