import bash from "highlight.js/lib/languages/bash";
import cpp from "highlight.js/lib/languages/cpp";
import css from "highlight.js/lib/languages/css";
import diff from "highlight.js/lib/languages/diff";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import type { ComponentChild } from "preact";

const lowlight = createLowlight({ bash, cpp, css, diff, go, ini, java, json, python, ruby, rust, sql, typescript, xml, yaml });
lowlight.registerAlias({ typescript: ["js", "jsx", "mjs", "cjs", "javascript"], bash: ["shell", "console"], cpp: ["c"] });

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

function draw(node: Node): ComponentChild {
  if (node.type !== "element") return node.type === "text" ? node.value : null;
  return <span class={(node.properties.className as string[]).join(" ")}>{node.children.map(draw)}</span>;
}

export function highlight(language: string, code: string): ComponentChild {
  return lowlight.registered(language) ? lowlight.highlight(language, code).children.map(draw) : code;
}

/** A piece of a line, with the classes that colour it. */
export type Token = { text: string; kind?: string };

/** Returns the tokens of each line, or no lines for a language that is not known. */
export function tokenize(language: string, code: string): Token[][] {
  if (!lowlight.registered(language)) return [];
  const lines: Token[][] = [[]];
  const walk = (node: Node, kind?: string): void => {
    if (node.type === "element")
      for (const child of node.children) walk(child, (node.properties.className as string[]).join(" "));
    if (node.type !== "text") return;
    for (const [i, text] of node.value.split("\n").entries()) {
      if (i > 0) lines.push([]);
      if (text) lines.at(-1)?.push({ text, kind });
    }
  };
  for (const node of lowlight.highlight(language, code).children) walk(node);
  return lines;
}
