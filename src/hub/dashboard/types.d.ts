// The answers of /api/v1, for the type check only: this file is not served.

export type Result = "pass" | "fail" | "exempt" | "error";
export type Summary = Record<Result, number>;
export type Severity = "info" | "low" | "medium" | "high" | "critical";
export type Actor = { name: string; verified: boolean } | null;
export type ComplianceState = "compliant" | "non-compliant" | "unknown";
export type ReviewState = "open" | "acknowledged" | "approved";

export interface Me {
  name: string;
  role: "viewer" | "operator" | "admin" | "reporter";
  namespaces: string[];
  path?: string;
}

export interface Subject {
  cluster_name: string;
  group: string;
  kind: string;
  namespace: string;
  name: string;
  identity_labels: { app_name?: string };
}

export interface Violation {
  id: string | null;
  message: string;
  path: string | null;
  container: string | null;
  remediation?: string;
  excuse?: { by: "existing" | "exception" | "pin"; name?: string };
}

export interface Breach extends Violation {
  policy: string;
  binding: string;
  severity: Severity;
}

export interface Cluster {
  name: string;
  heard_at: string;
  audit_only: boolean;
  excluded_namespaces: string[];
  admission_only: string[];
}

export interface Status {
  compliance: {
    state: ComplianceState;
    summary: Summary;
    subjects: number;
    failing_subjects: number;
    unknown: string[];
  };
  events: {
    open: number;
    blocked: number;
    would_block: number;
    warned: number;
    changes: number;
    alerts: number;
    last_at: string | null;
  };
  clusters: Cluster[];
  records_lost: number;
}

export interface Finding {
  subject: Subject;
  workload: string;
  policy: string;
  binding: string;
  result: Result;
  mode: string;
  severity: Severity;
  inherited: boolean;
  since: string | null;
  reason: string | null;
  capped_by: string | null;
  violations: Violation[];
}

export interface Group extends Summary {
  key: string;
}

export interface Point extends Summary {
  at: string;
  events: number;
}

export interface Policy {
  cluster: string;
  name: string;
  binding: string;
  title: string;
  description: string;
  remediation: string;
  packs: Record<string, string[]>;
}

export interface Pack {
  name: string;
  title: string;
  version: string;
}

export interface Transition {
  id: number;
  at: string;
  subject: Subject;
  policy: string;
  from: Result | null;
  to: Result | null;
  cause: { type: string; object?: string };
  by: Actor;
  reason: string | null;
  violations: Violation[];
}

export interface LedgerEvent {
  id: number;
  count: number;
  first_seen: string;
  at: string;
  type: string;
  source: string;
  subject: Subject;
  workload: string;
  user: string;
  operation: string;
  subresource: string;
  violations: Breach[];
  state: ReviewState;
  review: { by: string; at: string; note: string; snoozed_until: string | null } | null;
}

export interface Change {
  id: number;
  at: string;
  cluster: string;
  action: string;
  kind: string;
  namespace: string;
  name: string;
  source: string;
  by: Actor;
  before: unknown;
  after: unknown;
}

export interface Exception {
  cluster: string;
  namespace: string;
  name: string;
  policies: string[];
  workloads?: { kind?: string; name: string }[];
  owner: string;
  reason: string;
  expiresAt?: string;
  container?: string;
  image?: string;
  path?: string;
}

export interface Violator {
  subject: Subject;
  enforced: boolean;
  replacement_refused: boolean;
  violations: Breach[];
}

export interface PreviewResult {
  summary: Summary;
  subjects: number;
  violators: Violator[];
  exemptions: { namespace: string; description: string }[];
  admission_only: string[];
  unknown: string[];
}

export interface Preview {
  state: "waiting" | "running" | "done" | "failed";
  request: { packs: string[]; policies: string[]; namespace: string | null };
  error: string | null;
  result: PreviewResult | null;
}

export interface Unit {
  path: string;
  compliant: number;
  non_compliant: number;
  unknown: number;
  summary: Summary;
  open_events: number;
}

export interface FleetCluster {
  name: string;
  path: string | null;
  labels: Record<string, string>;
  state: ComplianceState;
  summary: Summary;
  open_events: number;
  revision: number | null;
  heard_at: string;
  unknown: string[];
}

export interface Revision {
  number: number;
  at: string;
  by: string;
  note: string;
  changes: { action: string; scope: string; path: string }[];
}

export interface Answers {
  me: Me;
  status: Status;
  findings: { total: number; findings: Finding[] };
  groups: { total: number; groups: Group[] };
  trend: { points: Point[] };
  policies: { policies: Policy[]; packs: Pack[] };
  history: { total: number; transitions: Transition[] };
  events: { total: number; events: LedgerEvent[] };
  changes: { total: number; changes: Change[] };
  exceptions: { total: number; exceptions: Exception[] };
  fleet: { revision: number; units: Unit[]; clusters: FleetCluster[] };
  "fleet/revisions": { total: number; revisions: Revision[] };
  [preview: `previews/${string}`]: Preview;
}

/** The parameters of a link or a request. Empty ones are left out. */
export type Query = Record<string, string | number | undefined>;

/** What can go inside an element. Strings become text nodes. */
export type Child = Node | string | false | null | undefined | Child[];

/** Fetches what a page needs, and returns the function that draws it. */
export type View = (query: Record<string, string>) => Promise<() => Child>;
