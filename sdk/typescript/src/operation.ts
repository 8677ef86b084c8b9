// What both transports carry: an operation of the server's API, and the frames of its answer.
import { parse, stringify } from "./json.js";
import type { CallEvent, Failure } from "./types.js";

export const EXEC = "POST /v1/exec";
export const DRY_RUN = "POST /v1/exec/dry-run";
export const DEMO = "POST /v1/exec/demo";
export const TOOL_CALL = "POST /v1/toolset/call";
export const ACKNOWLEDGE = "POST /v1/calls/{id}/acknowledge";
export const INTERRUPT = "POST /v1/exec/interrupt";

export interface Operation {
  /** As the server's API has it, such as "GET /v1/calls/{id}". */
  route: string;
  /** Those of the path too. One that is undefined is left out. */
  fields: Record<string, unknown>;
  /** A call's arguments as JSON. They are written once, so that every try sends the same. */
  args?: string | undefined;
}

/** A call has a request id, and is answered in frames. Any other operation is a question. */
export const isCall = (route: string): boolean => sends(route) || route === DRY_RUN || route === DEMO;
export const sends = (route: string): boolean => route === EXEC || route === TOOL_CALL;

export function bodyOf(fields: object, args?: string): string {
  const text = stringify(fields);
  return args === undefined ? text : `${text.slice(0, -1)},"args":${args}}`;
}

export interface Output {
  value: object;
  /** The value's JSON, with every digit. */
  text: string;
}

/** One line of an answer. The last has a result or an error. */
export interface Frame {
  event?: Omit<CallEvent, "event"> & { type: CallEvent["event"] };
  body?: string;
  result?: Output;
  error?: Omit<Failure, "outcome"> & Partial<Failure>;
  acknowledge?: string | undefined;
  missing_files?: string[];
}

/** A try that brought no answer. */
export interface Lost {
  lost: Failure;
  /** The other side may have acted on it. */
  doubt: boolean;
  /** Another try would not help. */
  final: boolean;
  /** Nothing was done, and the binary may get further. */
  forBinary?: boolean;
}

export interface Watch {
  /** Asks the other side to end the operation. A call still gets its answer. */
  signal?: AbortSignal | undefined;
  onEvent?: ((event: NonNullable<Frame["event"]>) => void) | undefined;
}

/** Tries an operation once. `resent` means that an earlier try may have arrived. */
export type Send = (resent: boolean) => Promise<Frame | Lost>;
export type Transport = (operation: Operation, watch: Watch) => Send;

const RESULT = '{"result":';
const RECEIPT = ',"acknowledge":';

export function readFrame(line: string): Frame {
  if (!line.startsWith(RESULT)) return parse(line) as Frame;
  // A result is an object or an array, so only a receipt ends in a quote.
  const hasReceipt = line.endsWith('"}');
  const end = hasReceipt ? line.lastIndexOf(RECEIPT) : -1;
  const text = line.slice(RESULT.length, end);
  const acknowledge = hasReceipt ? (JSON.parse(line.slice(end + RECEIPT.length, -1)) as string) : undefined;
  return { result: { value: parse(text) as object, text }, acknowledge };
}

/** Returns what takes a stream's chunks. A line that has no end is never passed on. */
export function byLine(onLine: (line: string) => void): (chunk: Buffer) => void {
  let held: Buffer[] = [];
  return (chunk) => {
    let start = 0;
    for (let end; (end = chunk.indexOf(10, start)) >= 0; start = end + 1) {
      const rest = chunk.subarray(start, end);
      const line = held.length ? Buffer.concat([...held, rest]) : rest;
      held = [];
      onLine(line.toString());
    }
    if (start < chunk.length) held.push(chunk.subarray(start));
  };
}
