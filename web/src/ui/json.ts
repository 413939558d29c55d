// JSON from an agent, as text. Indentation grows with the square of the depth, and
// JSON.stringify recurses, so a value that nests deeply is written flat and by a loop.

const mostIndented = 70;

export function showJSON(value: unknown): string {
  let text = "";
  let deepest = 0;
  const todo: (string | [unknown, number])[] = [[value, 0]];
  for (let next = todo.pop(); next !== undefined; next = todo.pop()) {
    if (typeof next === "string") {
      text += next;
      continue;
    }
    const [inner, depth] = next;
    deepest = Math.max(deepest, depth);
    if (typeof inner !== "object" || inner === null) {
      text += JSON.stringify(inner);
      continue;
    }
    const list = Array.isArray(inner);
    text += list ? "[" : "{";
    todo.push(list ? "]" : "}");
    for (const [i, [name, member]] of [...Object.entries(inner).entries()].reverse()) {
      todo.push([member, depth + 1], `${i > 0 ? "," : ""}${list ? "" : `${JSON.stringify(name)}:`}`);
    }
  }
  return deepest > mostIndented ? text : JSON.stringify(value, null, 2);
}
