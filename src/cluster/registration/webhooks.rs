//! The webhooks that a policy set needs. Each reaches as few requests as it can, because whatever
//! reaches a fail-closed webhook stops when Parapet does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::json;

use crate::engine::exemption::{self, EXEMPT_LABEL, EXEMPT_PREFIX, MODE_LABEL};
use crate::engine::{Assignment, PolicySet};
use crate::policy::{GROUP, Glob, Json, Kinds, Match, Operation, ResourceType, Selector};

const TIMEOUT_SECONDS: u8 = 3;
const IS_NODE: &str = "request.resource.group == '' && request.resource.resource == 'nodes'";
/// Leader election, event reporting and authorisation must never wait for a webhook.
const NOT_PLUMBING: &str = "!(request.resource.group in ['coordination.k8s.io', 'events.k8s.io', 'authentication.k8s.io', \
     'authorization.k8s.io']) && !(request.resource.group == '' && request.resource.resource == 'events')";

/// The share of the work that one webhook's calls carry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    /// For a registration written by hand.
    Everything,
    FailOpen,
    FailClosed,
    /// Exemption labels and Parapet's own documents.
    Guard,
}

impl Lane {
    pub const ALL: [Self; 4] = [Self::Everything, Self::FailOpen, Self::FailClosed, Self::Guard];

    pub fn path(self) -> &'static str {
        match self {
            Self::Everything => "/validate",
            Self::FailOpen => "/validate/fail-open",
            Self::FailClosed => "/validate/fail-closed",
            Self::Guard => "/validate/guard",
        }
    }

    pub fn carries(self, assignment: &Assignment, resource: &ResourceType, set: &PolicySet) -> bool {
        let closed = fails_closed(assignment, set) && !resource.is("", "Node");
        self == Self::Everything || self == if closed { Self::FailClosed } else { Self::FailOpen }
    }
}

fn fails_closed(assignment: &Assignment, set: &PolicySet) -> bool {
    assignment.fails_closed() && !set.settings.audit_only
}

/// Group and resource, to operations.
type Rules = BTreeMap<(String, String), BTreeSet<Operation>>;

pub fn all(set: &PolicySet, kinds: &Kinds, endpoint: &dyn Fn(Lane) -> Json) -> Vec<Json> {
    let (closed, open): (Vec<_>, Vec<_>) = set.assignments.iter().partition(|assignment| fails_closed(assignment, set));
    let (mut closed_rules, mut open_rules) = (rules(&closed, set, kinds), rules(&open, set, kinds));
    for ((group, resource), operations) in &closed_rules {
        let (plural, subresource) = resource.split_at(resource.find('/').unwrap_or(resource.len()));
        if matches!(group.as_str(), "" | "*") && matches!(plural, "nodes" | "*") {
            open_rules.entry((String::new(), format!("nodes{subresource}"))).or_default().extend(operations);
        }
    }
    closed_rules.retain(|(group, resource), _| !(group.is_empty() && resource.split('/').next() == Some("nodes")));

    let webhook = |name: &str,
                   lane: Lane,
                   closed: bool,
                   rules: &Rules,
                   selector: Selector,
                   conditions: &[(&str, String)]| {
        let rule = |((group, resource), operations): (&(String, String), _)| json!({"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": operations, "scope": "*"});
        let conditions: Vec<Json> =
            conditions.iter().map(|(name, expression)| json!({"name": name, "expression": expression})).collect();
        (!rules.is_empty()).then(|| {
            json!({
                "name": format!("{name}.{GROUP}"),
                "clientConfig": endpoint(lane),
                "admissionReviewVersions": ["v1"],
                "sideEffects": "NoneOnDryRun",
                "matchPolicy": "Equivalent",
                "timeoutSeconds": TIMEOUT_SECONDS,
                "failurePolicy": if closed { "Fail" } else { "Ignore" },
                "rules": rules.iter().map(rule).collect::<Vec<_>>(),
                "namespaceSelector": selector,
                "matchConditions": conditions,
            })
        })
    };
    let excluded = &set.settings.excluded_namespaces;
    let scope = |selector: Selector| {
        if excluded.is_empty() { selector } else { selector.and("kubernetes.io/metadata.name", false, excluded) }
    };
    let skips = vec![
        ("not-plumbing", NOT_PLUMBING.to_owned()),
        ("not-the-api-server", "request.userInfo.username != 'system:apiserver'".into()),
    ];
    let mut conditions = skips.clone();
    conditions.push(("not-nodes", format!("!({IS_NODE})")));
    conditions.extend(namespace_condition(&closed).map(|expression| ("bound-namespaces", expression)));
    let mut selector = scope(shared_selector(&closed));
    let mut capped = None;
    // A namespace that labels have freed from enforcement must not depend on Parapet being up.
    if !closed.iter().any(|assignment| assignment.binding.spec.locked) {
        selector = selector.and(EXEMPT_LABEL, false, &["true"]);
        let mut namespaced_only = conditions.clone();
        // Cluster-scoped objects pass every namespaceSelector, and would be reviewed twice.
        namespaced_only.push(("in-a-namespace", "has(request.namespace) && request.namespace != ''".into()));
        let is_capped = selector.clone().and(MODE_LABEL, true, &["audit", "warn"]);
        capped = webhook("capped", Lane::FailClosed, false, &closed_rules, is_capped, &namespaced_only);
        selector = selector.and(MODE_LABEL, false, &["audit", "warn"]);
    }

    let writes = |group: &str, resources: &[&str]| -> Rules {
        resources
            .iter()
            .map(|resource| ((group.into(), (*resource).into()), [Operation::Create, Operation::Update].into()))
            .collect()
    };
    let guard = |name, closed, rules: Rules, condition: String| {
        webhook(name, Lane::Guard, closed, &rules, Selector::default(), &[("changed", condition)])
    };
    let spec_changes = || "oldObject == null || object.spec != oldObject.spec".to_owned();
    let enforcing = !set.settings.audit_only;
    let webhooks = [
        webhook("fail-closed", Lane::FailClosed, true, &closed_rules, selector, &conditions),
        capped,
        webhook("fail-open", Lane::FailOpen, false, &open_rules, scope(Selector::default()), &skips),
        guard(
            "exemptions",
            enforcing,
            writes("", &["namespaces", "namespaces/status", "namespaces/finalize"]),
            label_changes(set),
        ),
        guard("exceptions", enforcing, writes(GROUP, &["exceptions", "clusterexceptions"]), spec_changes()),
        guard("documents", false, writes(GROUP, &["policies", "packs", "policybindings"]), spec_changes()),
    ];
    webhooks.into_iter().flatten().collect()
}

fn rules(assignments: &[&Arc<Assignment>], set: &PolicySet, kinds: &Kinds) -> Rules {
    let mut rules = Rules::new();
    for trigger in assignments.iter().flat_map(|assignment| set.triggers(assignment)) {
        let plural = if trigger.kind.kind == "*" {
            "*".into()
        } else {
            kinds.plural_of(&trigger.kind.group, &trigger.kind.kind)
        };
        let resource =
            if trigger.subresource.is_empty() { plural } else { format!("{plural}/{}", trigger.subresource) };
        rules.entry((trigger.kind.group, resource)).or_default().extend(trigger.operations);
    }
    rules
}

/// Selectors cannot be joined by "or", so one is used only if every binding has it.
fn shared_selector(assignments: &[&Arc<Assignment>]) -> Selector {
    let mut selectors = assignments.iter().map(|assignment| &assignment.binding.spec.matches.namespace_selector);
    let first = selectors.next().cloned().flatten();
    first.clone().filter(|_| selectors.all(|other| *other == first)).unwrap_or_default()
}

/// CEL that holds in the namespaces that the bindings' globs allow; `None` if one allows all.
fn namespace_condition(assignments: &[&Arc<Assignment>]) -> Option<String> {
    let matches_any = |globs: &[Glob]| {
        let as_regex = |glob: &Glob| regex::escape(&glob.to_string()).replace(r"\*", ".*").replace(r"\?", ".");
        let pattern = format!("^({})$", globs.iter().map(as_regex).collect::<Vec<_>>().join("|"));
        format!("(has(request.namespace) ? request.namespace : '').matches({})", Json::from(pattern))
    };
    let condition = |matches: &Match| {
        let by_namespace_alone =
            |exclusion: &&Match| **exclusion == Match { namespaces: exclusion.namespaces.clone(), ..Match::default() };
        let excluded = matches
            .exclude
            .iter()
            .filter(by_namespace_alone)
            .map(|exclusion| format!("!{}", matches_any(&exclusion.namespaces)));
        let terms: Vec<String> = (!matches.namespaces.is_empty())
            .then(|| matches_any(&matches.namespaces))
            .into_iter()
            .chain(excluded)
            .collect();
        (!terms.is_empty()).then(|| format!("({})", terms.join(" && ")))
    };
    let conditions: BTreeSet<String> =
        assignments.iter().map(|assignment| condition(&assignment.binding.spec.matches)).collect::<Option<_>>()?;
    Some(conditions.into_iter().collect::<Vec<_>>().join(" || "))
}

/// CEL that holds when a request sets an exemption label or changes one that a locked binding selects on.
fn label_changes(set: &PolicySet) -> String {
    let (new, old) = ("object.metadata.labels", "oldObject.metadata.labels");
    let (has_new, has_old) = (format!("has({new})"), format!("oldObject != null && has({old})"));
    let guarded = format!("k == '{EXEMPT_LABEL}' || k == '{MODE_LABEL}' || k.startsWith('{EXEMPT_PREFIX}')");
    let locked = json!(exemption::locked_label_keys(set));
    let sets = format!(
        "{has_new} && {new}.exists(k, ({guarded} || k in {locked}) && !({has_old} && k in {old} && {old}[k] == {new}[k]))"
    );
    let removes = format!("{has_old} && {old}.exists(k, k in {locked} && !({has_new} && k in {new}))");
    format!("({sets}) || ({removes})")
}
