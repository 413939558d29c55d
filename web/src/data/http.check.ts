// Never run or bundled. The type checker fails if a wrong call stops being an error.
import { get, getAll, write } from "./http";

export async function wrongCalls(id: string): Promise<void> {
  // @ts-expect-error: no such route
  await get("/session");
  // @ts-expect-error: not with this method
  await write("put", "/invites");
  // @ts-expect-error: the route's id is missing
  await get("/sessions/{id}");
  // @ts-expect-error: a misspelt parameter
  await getAll("/sessions", { query: { view: "inbox", limt: 1 } });
  // @ts-expect-error: a misspelt member of the body
  await write("patch", "/sessions/{id}", { path: { id }, body: { title: "", titel: "" } });
  // @ts-expect-error: a member of the wrong type
  await write("patch", "/sessions/{id}", { path: { id }, body: { title: 1 } });
  // @ts-expect-error: the reply has no such member
  void (await get("/sessions/{id}", { path: { id } })).titel;
  // @ts-expect-error: nor has an item of a list
  void (await getAll("/asks"))[0]?.tool?.nmae;
}
