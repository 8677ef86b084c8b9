// Only compiled, with the tools.ts that sdk/run generates. Each wrong call must be an error.
import { Errand as Untyped, type Result } from "errand-sdk";

import { type ApiIssue, Errand } from "./tools.js";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function is<Want>(): <Got>(value: Got, ...wrong: Same<Got, Want> extends true ? [] : [never]) => void;

const errand = new Errand({ project: "." });
const params = { owner: "acme" }, body = { title: "t", password: "p" };

const issues = (await errand.exec("api.issues.list")).data;
is<ApiIssue[]>()(issues);
for (const issue of issues) {
  is<number>()(issue.id);
  is<string | null | undefined>()(issue.assignee);
  is<string | undefined>()(issue.parent?.children?.[0]?.title);
  // @ts-expect-error It is write-only.
  void issue.password;
}
await errand.exec("api.issues.list", { params: { state: "open" }, headers: { "X-Other": "1" } }, { key: "k" });
const nested = { ...body, weight: 1n, assignee: null, parent: body, children: [body], labels: { a: "b" } };
is<ApiIssue | null>()((await errand.exec("api.issues.create", { params, body: nested })).data);
// @ts-expect-error There is no such tool.
await errand.exec("api.issues.lst");
// @ts-expect-error The type of the result does not excuse it.
export const misnamed: Result<number> = await errand.exec("api.issues.lst");
// @ts-expect-error It is not in the enum.
await errand.exec("api.issues.list", { params: { state: "shut" } });
// @ts-expect-error It is pinned.
await errand.exec("api.issues.list", { params: { owner: "other" } });
// @ts-expect-error It needs arguments.
await errand.exec("api.issues.create");
// @ts-expect-error It needs a title.
await errand.exec("api.issues.create", { params, body: { password: "p" } });
// @ts-expect-error The field is misspelt.
await errand.exec("api.issues.create", { params, body: { title: "t", password: "p", wieght: 1 } });
// @ts-expect-error A title is text, at any depth.
await errand.exec("api.issues.create", { params, body: { ...body, children: [{ ...body, title: 1 }] } });

// These options change what data is.
is<unknown>()((await errand.exec("api.issues.list", {}, { jq: "length" })).data);
is<unknown>()((await errand.exec("api.issues.list", {}, { paginate: true })).data);
// @ts-expect-error The arguments are still checked.
await errand.exec("api.issues.list", { params: { state: "shut" } }, { jq: "length" });

const pet = (await errand.exec("api.pets.create", { body: { kind: "cat", name: "Tom", lives: 9 } })).data;
if (pet.kind === "cat") is<number>()(pet.lives);
// @ts-expect-error A cat has lives.
await errand.exec("api.pets.create", { body: { kind: "cat", name: "Tom" } });
// @ts-expect-error Every pet has a name.
await errand.exec("api.pets.create", { body: { kind: "dog" } });

const odd = { class: "c", "": 1, "+1": { a: 1 }, "-1": { a: "1" }, 'größe "x"\n': true };
for (const quote of ['a"b\\', "${x}\n\x07", "😀\u2028", 3, true, 1.5, null] as const) {
  await errand.exec("api.class.import", { body: { ...odd, quote, open: { a: 1, b: 2 } } });
}
// @ts-expect-error It is not in the enum.
await errand.exec("api.class.import", { body: { quote: "a" } });
is<unknown>()((await errand.exec("api.files.upload", { body: { scan: { $text: "a", filename: "a.txt" } } })).data);

const book = (await errand.exec("books.query.book", { body: { id: "1", where: { and: [{ genre: "PROSE" }] } } })).data;
is<"POETRY" | "PROSE" | null | undefined>()(book.data.book?.genre);
is<unknown>()((await errand.exec("books.query.book", { body: { id: "1" }, params: { select: "{id}" } })).data);
for (const hit of (await errand.exec("books.find", { body: { text: "t" } })).data.data.hits) {
  is<string>()(hit.__typename === "Book" ? hit.title : hit.name);
}
// @ts-expect-error It is not a genre.
await errand.exec("books.query.book", { body: { id: "1", where: { and: [{ genre: "NEWS" }] } } });

is<string>()((await errand.exec("notes.text", { body: { note: { value: "a" } } })).data.note.value);
is<number>()((await errand.exec("notes.count", { body: { note: { value: 1 } } })).data.note.value);
// @ts-expect-error That is the other tool's note.
await errand.exec("notes.text", { body: { note: { value: 1 } } });

// What compiled without the types still does.
declare const id: string;
is<{ n: number }>()((await errand.exec<{ n: number }>(id, { state: "open" })).data);
const untyped: Untyped = errand;
is<unknown>()((await untyped.exec(id, { anything: 1 })).data);
is<string>()((await new Untyped().exec<string>(id)).data);
