// JSON with exact integers. While the built-in functions work, each travels as a
// string behind a random mark, since Node 20 has no JSON.rawJSON.
import { randomUUID } from "node:crypto";

import { unsent } from "./error.js";

export function stringify(value: unknown): string {
  let mark = "";
  try {
    const text = JSON.stringify(value, (key, v: unknown) => {
      // JSON.stringify would send these as null and {}.
      if ((typeof v === "number" && !Number.isFinite(v)) || v instanceof Map || v instanceof Set) {
        throw new TypeError(`${JSON.stringify(key)} is ${typeof v === "number" ? String(v) : "a Map or a Set"}`);
      }
      return typeof v === "bigint" ? (mark ||= randomUUID()) + v.toString() : v;
    });
    return mark.length > 0 ? text.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1") : text;
  } catch (cause) {
    throw unsent("validation", `the arguments cannot be written as JSON: ${String(cause)}`, cause);
  }
}

export function parse(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const mark = randomUUID();
  let inString = false;
  const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    const exact = inString || !/^-?\d+$/.test(token) || Number.isSafeInteger(Number(token));
    return exact ? token : `"${mark}${token}"`;
  });
  return JSON.parse(marked, (_, v: unknown) => (typeof v === "string" && v.startsWith(mark) ? BigInt(v.slice(mark.length)) : v));
}

/** Returns undefined unless the text is one JSON object or array. */
export function tryParse(text: string): object | undefined {
  try {
    const value = parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
