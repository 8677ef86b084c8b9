// What a module from `errand types` builds on.
import type { Errand } from "./client.js";
import type { Args, ExecOptions, Result } from "./types.js";

export type { FileInput, Typed };

/** A file among a call's arguments. */
type FileInput = ({ $file: string } | { $text: string } | { $base64: string })
  & { filename?: string; content_type?: string };

interface Signature { args: unknown; data: unknown }
type ArgsWith<Given, Options> = Record<string, never> extends Given
  ? [args?: Given, options?: Options] : [args: Given, options?: Options];
/** With a GraphQL selection set of the caller's own, too. */
type AnyArgs<Tool extends Signature> = Tool["args"] | (Tool extends { selecting: infer Given } ? Given : never);
/** With any of the others, `data` is not the reply that the tool's description gives. */
type TypedOptions = ExecOptions & { jq?: undefined; paginate?: false; poll?: false; output?: undefined };

/** A client whose `exec` knows some tools. */
interface Typed<Tools extends Record<keyof Tools, Signature>> extends Errand {
  /** With a type for `data`, neither the id nor the arguments are checked. */
  exec<Data = never>(
    tool: [Data] extends [never] ? never : string, args?: Args, options?: ExecOptions,
  ): Promise<Result<NoInfer<Data>>>;
  /** Calls an enabled tool. errand does all retrying: do not wrap this in a loop of your own. */
  exec<Id extends keyof Tools>(
    tool: Id, ...rest: ArgsWith<Tools[Id]["args"], TypedOptions>
  ): Promise<Result<Tools[Id]["data"]>>;
  /** A filter, paging, polling, a file or a selection set makes `data` something else than the described reply. */
  exec<Id extends keyof Tools>(tool: Id, ...rest: ArgsWith<AnyArgs<Tools[Id]>, ExecOptions>): Promise<Result>;
}
