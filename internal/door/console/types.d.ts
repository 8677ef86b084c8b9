// The JSON that the pages read. Times are RFC 3339.

interface Problem { error: string; category: string; suggested_action?: string }
interface Actor { name: string; tenant: string; may_approve: boolean; may_settle: boolean }
interface Status { actor: Actor; project: string; needs_you: number; simulated: boolean }

interface Call {
  call_id: string; parent_id: string; project: string; tenant: string; integration: string; tool: string;
  kind: string; method: string; host: string; path: string; status: number; error: string;
  outcome: string; category: string; attempts: number; started_at: string; last_at: string; duration_ms: number;
  requested_by: string; run_id: string; policy_id: string; approval_id: string; sent: boolean;
}
interface CallPage { calls: Call[]; total: number; next: number; partial: boolean }
interface Choices { integrations: string[]; tools: string[]; tenants: string[]; rules: string[] }
interface Attempt {
  id: string; kind?: string; attempt: number; method: string; host: string; path: string; timestamp: string;
  sent: boolean; finished: boolean; status: number; duration_ms: number; error?: string; queued_ms?: number; wait_ms?: number;
  wait_asked?: boolean; outcome?: string; request_body?: string; response_body?: string;
}
interface Write {
  call_id: string; outcome: string; project: string; tenant?: string; tool: string; method: string; url: string; key?: string;
  idempotency_key?: string; batch_id?: string; error?: string; settled_by?: string; started_at: string; pending: boolean;
  attempts: number; requested_by?: string; settled_by_name?: string; run_id?: string;
}
interface Reply { status: number; body: string; cut: boolean }
interface Like { id: string; state: string; requested_by?: string; at: string; differences?: string }
interface CallDetail {
  call: Call | null; write: Write | null; error: string; request: ExactRequest | null; reply: Reply | null; kept_note: string;
  sendable: boolean; like: Like[] | null; requests: Attempt[]; supporting: Call[];
}
interface Checked { outcome: string; read_with?: string; candidates: string[]; note?: string }
interface Sent { outcome: string; call_id?: string; run_id?: string; error?: string; category?: string }

interface Run {
  run_id: string; tool: string; state: string; tenant?: string; mode: string; key?: string; error?: string; requested_by?: string;
  cancelled_by?: string; started_at: string; updated_at: string;
}
interface RunPage { runs: Run[]; next: number }
interface RunStep {
  n: number; step: string; tool: string; state: string; call_id?: string; attempts: number; status_code?: number; settled_by?: string;
  error?: string; approval_id?: string; started_at: string; finished_at?: string;
}
interface RunDetail extends Run {
  steps: RunStep[]; applied_steps: string[]; needs: "" | "approval" | "settling" | "outputs" | "resuming";
  awaited: { n: number; step: string; approval?: Approval; call?: Write }[]; outputs?: string[]; sendable: boolean;
}

interface Waiting { id: string; tool: string; tenant?: string; message: string; requested_by?: string; requested_at: string; bytes: number }
interface BrokenConnection { name: string; tenant?: string; problem?: string }
interface Queue<T> { first: T[]; count: number }
interface Inbox { approvals: Queue<Waiting>; unknowns: Queue<Write>; runs: Queue<Run>; connections: Queue<BrokenConnection>; approved: Queue<Waiting> }
interface Approval {
  id: string; status: string; project: string; tenant?: string; tool: string; policy_id: string; message: string;
  requested_at: string; expires_at: string; decided_by?: string; decided_at?: string; note?: string; call_id?: string; webhook?: string;
  requested_by?: string; run_id?: string; kept_note?: string; like: Like[] | null; sendable: boolean;
}
interface ExactRequest { method: string; url: string; headers: Record<string, string> | null; body: string }

interface Period {
  start: string; calls: number; unsent: number; succeeded: number; failed: number; unknown: number; requests: number; retries: number;
  held: number; timed: number; p50_ms: number; p95_ms: number;
}
interface Trend { total: Period; periods: Period[] }
interface Limit {
  endpoint: string; tool?: string; tenant?: string; paused_until?: string; paced_per_second?: number; breaker: string;
  faults: number; open_until?: string; rate_limits?: { requests: number; per_ms: number; used: number }[];
}
interface Integration { name: string; trend: Trend | null; limits: Limit[] }
interface IntegrationPage { integrations: Integration[]; partial: boolean; problem: Problem | null }

interface Tool { id: string; method: string; path: string; summary: string; effect: string; rules: { id: string; action: string; when: string }[] }
interface ToolPage { mode: string; tools: Tool[]; imported: number; enabled: number; total: number; next: number; problems: Problem[] }
interface Rule { id: string; targets: string[]; when: string; action: string; message: string }
interface RulePage { project: boolean; rules: Rule[]; problem: Problem | null }
interface Decision {
  id: string; tenant?: string; tool: string; policy_id: string; status: string; message?: string; approval_id?: string;
  decided_by?: string; timestamp: string;
}
interface DecisionPage { decisions: Decision[]; next: number }

// What the pages are made of.

type Child = Node | string | number | false | null | undefined | Child[];
interface TimelineRow { name: Child; reason: Child; tone: string; start: number; ms: number; took: string }
interface Route { id: string; query: URLSearchParams; status: Status }
/** A card of the inbox. It is open while it may change, and run names one that it goes on with. */
interface Card { node: HTMLElement; refresh(listed?: boolean): Promise<void>; isOpen(): boolean; run?(): string | undefined }
/** refresh is called until the page is left. It returns true to be called again at once. */
interface Page { title: string; node: HTMLElement; refresh(): Promise<boolean | void> }
