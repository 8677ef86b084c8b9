// Fields that come from the command keep its spelling, so that one manual serves both.

/** Whether a call took effect. `unknown`: a write may have arrived, and no clear answer came. */
export type Outcome = "succeeded" | "failed" | "unknown";

/** The cause of a failure. */
export type Category =
  | "validation" | "config" | "not_found" | "auth"
  | "policy_denied" | "approval_required" | "policy_error"
  | "provider_rejected" | "provider_unavailable" | "rate_limit" | "timeout" | "network" | "circuit_open"
  | "outcome_unknown" | "possible_duplicate" | "cancelled" | "subprocess" | "internal";

export interface ClientOptions {
  /** The address of an errand-server. The default is `$ERRAND_URL`; with none, the project is on this machine. */
  server?: string | undefined;
  /** A service token for it. The default is `$ERRAND_TOKEN`, or else the session of `errand login`. */
  token?: string | undefined;
  /** The command to run. The default is `$ERRAND_BIN`, or `errand` on the `PATH`. */
  binary?: string | undefined;
  /** The project's folder. The default is `$ERRAND_PROJECT`, or the nearest one above the working folder. */
  project?: string | undefined;
  /** Added to this process's environment. `undefined` removes a variable. */
  env?: Record<string, string | undefined> | undefined;
}

/** A call's arguments. A declared input may also stand at the top level. A `bigint` is sent as its digits. */
export interface Args {
  params?: Record<string, unknown>;
  headers?: Record<string, string>;
  body?: unknown;
  [input: string]: unknown;
}

/** A pause in a call. */
export interface CallEvent {
  event: "retry" | "wait";
  /** 1 for the first retry, of at most `max_retries`. */
  attempt?: number;
  max_retries?: number;
  /** 0 if the length is not known. */
  delay_ms: number;
  reason: string;
}

export interface Cancellable {
  /** Asks the call to stop. The promise settles once it has, with the true outcome. */
  signal?: AbortSignal | undefined;
}

export interface CallOptions extends Cancellable {
  /** Names an intent: calls with this key take effect once, and the rest get the stored result. */
  key?: string | undefined;
  /** If the call needs approval, wait for the decision. */
  wait?: boolean | undefined;
  /** Told of each retry, before its pause. If it throws, the call is cancelled. */
  onRetry?: ((event: CallEvent) => void) | undefined;
  /** Told of every other pause, such as a rate limit or an approval. If it throws, the call is cancelled. */
  onWait?: ((event: CallEvent) => void) | undefined;
}

/** With no `tenant`, the call goes on for its own. */
export type ResumeOptions = Pick<ExecOptions, "tenant" | "wait" | "jq" | "output" | "signal" | "onRetry" | "onWait">;

export type ScriptOptions = CallOptions & Pick<ExecOptions, "tenant" | "again" | "distinctFrom" | "jq" | "demo">;

/** What a look at the provider has shown of a write. */
export interface Check {
  call_id: string;
  /** The write's, after the look. */
  outcome: Outcome | "running";
  settled_by?: "confirm" | "user";
  data?: unknown;
  /** These resemble the request, and were read with the tool `read_with`. They settle nothing. */
  candidates?: unknown[];
  read_with?: string;
  /** What was found, or why no look could be taken. */
  note?: string;
}

export interface ExecOptions extends CallOptions {
  /** The end user on whose behalf the call is made. */
  tenant?: string | undefined;
  /** Send a write although the same one has an unknown outcome. */
  again?: boolean | undefined;
  /** After `possible_duplicate`: this is another write than the calls with these ids. */
  distinctFrom?: string | readonly string[] | undefined;
  /** Gives the same call under this id the same idempotency key. */
  workflowId?: string | undefined;
  /** A jq filter whose output becomes `data`. */
  jq?: string | undefined;
  /** Follow a list to its end, and make `data` one array of every page's items. */
  paginate?: boolean | undefined;
  maxPages?: number | undefined;
  /** If the provider answers 202, wait for the work and give its result. */
  poll?: boolean | undefined;
  /** Add the reply's headers to the result. */
  include?: boolean | undefined;
  /** A file to write the reply's body to. */
  output?: string | undefined;
  /** Answer from the description's examples, and send nothing. */
  demo?: boolean | undefined;
  /** Send arguments that the description's schema refuses. */
  noValidate?: boolean | undefined;
}

/** A call that succeeded. */
export interface Result<Data = unknown> {
  /** The reply's JSON, or its text. An integer that a `number` cannot hold is a `bigint`. */
  data: Data;
  /** Absent for a write that was settled without a reply of its own. */
  status_code?: number;
  request: { method: string; url: string };
  call_id?: string;
  /** Set for a script, and for a workflow, whose `data` is its outputs. */
  run_id?: string;
  /** The steps that failed, and that the run went on from. */
  failed_steps?: string[];
  /** What a script has logged. */
  log?: string[];
  attempts: number;
  outcome: "succeeded";
  pages?: number;
  /** `data` is one page of a list that goes on. */
  more?: boolean;
  /** The arguments of the next page, unless only `paginate` can reach it. */
  next?: Args;
  /** How many looks `poll` took. */
  polls?: number;
  /** The reply's `Location` header. */
  location?: string;
  /** Under `include`: the reply's headers by lower-case name, with no cookies. */
  headers?: Record<string, string>;
  /** This is an earlier call's result, and nothing was sent. */
  replayed?: boolean;
  settled_by?: "confirm" | "user";
  /** The file that holds the body, in place of `data`. */
  saved_to?: string;
  content_type?: string;
  bytes?: number;
  demo?: boolean;
  /** No provider was called: it is from `demo`, ERRAND_DEMO or ERRAND_REPLAY. */
  _simulated?: boolean;
  warnings?: string[];
  /** The whole result as errand wrote it, with every digit of every number. Not enumerable. */
  readonly text: string;
}

/** A request as it would be sent, with its credentials masked. */
export interface Preview {
  method: string;
  url: string;
  headers: Record<string, string>;
  body: unknown;
  warnings?: string[];
  /** A workflow's steps, or a script's writes. */
  steps?: { step: string; tool?: string; request?: Preview; error?: Failure }[];
  /** What a script returns, if its dry run gets that far, and what it logs. */
  data?: unknown;
  log?: string[];
}

export interface Tool {
  canonical_id: string;
  integration: string;
  http_method: string;
  /** The path template. */
  endpoint: string;
  summary: string;
  enabled: boolean;
  /** From `discover`: reads that supply the ids which it takes. */
  needs?: string[];
}

export interface ToolInfo extends Tool {
  description: string;
  deprecated?: boolean;
  /** The JSON Schema of the arguments. */
  input_schema: Record<string, unknown>;
  example: Args;
  /** An outline of the result's data, such as `[{id:int,title}]`. */
  returns?: string;
  /** The inputs that the project sets. */
  pinned?: Record<string, unknown>;
  /** The filter of a model that gives none. */
  default_jq?: string;
}

/** One fault in a call's arguments. */
export interface Problem {
  path: string;
  message: string;
}

/** One way on from a failure: `do` says what, such as "retry" or "settle", and `id` with which record. */
export interface Action {
  do: string;
  id?: string;
}

/** The call that a `possible_duplicate` may repeat. */
export interface Earlier {
  call_id: string;
  outcome: Outcome;
  started_at: string;
  request?: { method: string; url: string };
  data?: unknown;
}

/** A failure as the command prints it. */
export interface Failure {
  error: string;
  category: Category;
  retryable: boolean;
  outcome: Outcome;
  suggested_action?: string;
  actions?: Action[];
  earlier?: Earlier;
  call_id?: string;
  attempts?: number;
  status_code?: number;
  retry_after_ms?: number;
  policy_id?: string;
  approval_id?: string;
  run_id?: string;
  step?: string;
  applied_steps?: string[];
  script_line?: number;
  source?: string;
  log?: string[];
  data?: unknown;
  problems?: Problem[];
  _simulated?: boolean;
}

/** The limits of a new token. What is left out is the maker's own limit. */
export interface TokenOptions {
  tenant?: string;
  /** Ids or globs of the only tools that it sees. */
  only?: readonly string[];
  /** Such as "30m" or "7d". The default is an hour. */
  expires?: string | undefined;
}

/** A service token with the role `agent`. */
export interface Token {
  /** The secret, for ERRAND_TOKEN. It cannot be had again. */
  token: string;
  id: string;
  name: string;
  tenant?: string;
  only?: string[];
  created_at: string;
  expires_at: string;
}

/** A tenant's stored credential, without its secret. */
export interface Connection {
  tenant?: string;
  name: string;
  /** `broken` means that only connecting again can help, and `problem` says why. */
  state: "ready" | "broken";
  problem?: string;
  base_url?: string;
  /** Of a new connection: what may keep calls from using it. */
  warnings?: string[];
}

/** The JSON of `errand auth connect --stdin`. A key that signs or mints has other members. */
export interface Credential {
  access_token?: string;
  refresh_token?: string;
  expires_in?: number;
  client_id?: string;
  client_secret?: string;
  /** The tenant's own site, which must match `tenant_endpoints`. */
  base_url?: string;
  [member: string]: unknown;
}

export interface Disconnection {
  removed: boolean;
  /** The provider has ended the grant too. If it could have and did not, `warnings` says why. */
  revoked?: boolean;
  warnings?: string[];
}

export interface LinkOptions extends Cancellable {
  /** Your page, which must be on the project's list. The browser brings it the parameter `link`, or else `error`. */
  returnTo: string;
  /** The tenant's site, if you know it. Otherwise the page asks. */
  baseUrl?: string | undefined;
  /** For a site that has its own OAuth client. */
  clientId?: string | undefined;
  clientSecret?: string | undefined;
  scopes?: readonly string[] | undefined;
}

/** Where to send a tenant's browser. It works once. */
export interface Link {
  url: string;
  expires_at: string;
}
