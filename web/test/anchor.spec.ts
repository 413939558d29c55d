// Where a comment goes when the code changes. No browser is needed for this.
import { expect, test } from "@playwright/test";
import { anchorAt, locate } from "../src/review/anchor";

const lines = (text: string) => [...text].map((code, i) => ({ sign: "", number: i + 1, code }));

test("a comment's line is found again, or in doubt not at all", () => {
  // Each letter is a line, and the comment is on the first X.
  const cases: [before: string, after: string, number: number | undefined][] = [
    ["abcXdef", "abcnXdef", 5],
    ["abcXdef", "abcdef", undefined],
    ["abcXdef", "abcYdef", undefined],
    ["abcXdef", "nnXdnn", 3],
    ["abcXdef", "abcdefghiXj", undefined],
    ["abcXdef", "XabcXdef", 5],
    ["abcXdefgXdh", "abcdefgXdh", undefined],
    ["abcXdefgXdh", "gXdhabcXdef", 8],
    ["abXcd", "nabXcdabXcd", undefined],
    ["X", "nX", 2],
  ];
  for (const [before, after, number] of cases) {
    const anchor = anchorAt(lines(before), false, before.indexOf("X") + 1);
    expect(locate(anchor, lines(after)), `${before} became ${after}`).toBe(number);
  }
});
