// A call's options, as the fields of its operation.
import { unsent } from "./error.js";
import { run } from "./exchange.js";
import { stringify } from "./json.js";
import { DEMO, DRY_RUN, EXEC, type Operation } from "./operation.js";
import type { CallOptions, Cancellable, ClientOptions, ExecOptions, Result, ResumeOptions } from "./types.js";

const MOST_MIB = 16;

/** An unset variable must not quietly drop a key or a tenant. A number stands for its digits. */
export function named(name: string, value: string | number | null | undefined): string | undefined {
  if (value === "" || value === null) throw unsent("validation", `--${name} is empty`);
  return value?.toString();
}

/** Takes a list, one item, or items joined by commas. */
export function listed(value: string | readonly string[] | undefined): string[] | undefined {
  return value === undefined ? undefined : [value].flat().flatMap((text) => (text ? text.split(",") : []));
}

export function withinLimit(args: string): string {
  if (args.length * 3 > MOST_MIB << 20 && Buffer.byteLength(args) > MOST_MIB << 20) {
    throw unsent("validation", `the arguments are larger than the limit of ${String(MOST_MIB)} MiB`);
  }
  return args;
}

/** `what` names a tool, has a script's code, or names what to resume. */
export function callOperation(what: object, args: object | undefined, o: ExecOptions, dryRun = false): Operation {
  if (dryRun && o.demo) throw unsent("validation", "--dry-run and --demo cannot be used together");
  if (o.output === "-") throw unsent("validation", "output must name a file");
  if (o.maxPages !== undefined && !(o.paginate && o.maxPages >= 1)) {
    throw unsent("validation", "--max-pages needs --paginate, and must be at least 1");
  }
  // An older server may not know them all.
  const flag = (value: boolean | undefined): true | undefined => (value ? true : undefined);
  const fields = {
    ...what,
    key: named("key", o.key),
    tenant: named("tenant", o.tenant),
    workflow_id: named("workflow-id", o.workflowId),
    jq: o.jq,
    output: o.output,
    max_pages: o.maxPages,
    distinct_from: listed(o.distinctFrom),
    wait: flag(o.wait),
    again: flag(o.again),
    paginate: flag(o.paginate),
    poll: flag(o.poll),
    include: flag(o.include),
    no_validate: flag(o.noValidate),
  };
  return { route: dryRun ? DRY_RUN : o.demo ? DEMO : EXEC, fields, args: args && withinLimit(stringify(args)) };
}

export async function call<Data>(
  client: ClientOptions,
  operation: Operation,
  options: CallOptions,
): Promise<Result<Data>> {
  const { value, text } = await run(client, operation, options);
  return Object.defineProperty(value, "text", { value: text }) as Result<Data>;
}

export async function ask<Answer>(
  client: ClientOptions,
  route: string,
  fields: Operation["fields"],
  options: Cancellable,
): Promise<Answer> {
  return (await run(client, { route, fields }, { signal: options.signal })).value as Answer;
}

/** Finds whose record it is, for a caller who has only the id. The resume itself tells of one that is not found. */
export async function tenantOf(client: ClientOptions, id: string, options: ResumeOptions): Promise<string | undefined> {
  if (options.tenant !== undefined) return options.tenant;
  const kind = id.startsWith("run_") ? "runs" : id.startsWith("apr_") ? "approvals" : "calls";
  return ask<{ tenant?: string }>(client, `GET /v1/${kind}/{id}`, { id }, options).then(
    (record) => record.tenant,
    () => undefined,
  );
}

export async function resume<Data>(client: ClientOptions, id: string, options: ResumeOptions): Promise<Result<Data>> {
  const { wait, jq, output } = options;
  const tenant = await tenantOf(client, id, options);
  return call(client, callOperation({ resume: id }, undefined, { tenant, wait, jq, output }), options);
}
