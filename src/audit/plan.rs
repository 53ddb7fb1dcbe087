//! Which stored types are subjects, and what each of them depends on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::cluster::Wanted;
use crate::engine::{Assignment, PolicySet, World};
use crate::policy::{Exception, ResourceType, Scope};

/// Subjects of one type that must be judged again when a context type changes.
pub struct Dependency {
    pub subjects: Arc<ResourceType>,
    pub scope: Scope,
    pub policies: Vec<String>,
}

#[derive(Default)]
pub struct Plan {
    /// By `plural.group`, as are the keys below.
    pub subjects: BTreeMap<String, Arc<ResourceType>>,
    pub owners: BTreeSet<String>,
    pub dependencies: BTreeMap<String, Vec<Dependency>>,
    /// Subject types whose policies can see `status`.
    pub status_matters: BTreeSet<String>,
    /// Whether a policy can see more of a Namespace than its labels.
    pub namespace_matters: bool,
}

impl Plan {
    pub fn of(World { set, inventory }: &World) -> Self {
        let kinds = inventory.kinds();
        let mut plan =
            Self { owners: set.owner_types(&kinds).iter().map(|owner| owner.qualified()).collect(), ..Self::default() };
        for resource in set.subject_types(&kinds) {
            let mut needs = BTreeMap::<_, Vec<String>>::new();
            for assignment in set.assignments.iter().filter(|assignment| set.judges_stored(assignment, &resource)) {
                let policy = &assignment.policy;
                plan.status_matters.extend(policy.reads.may_read(&["main", "status"]).then(|| resource.qualified()));
                plan.namespace_matters |= policy.reads.may_read(&["context", "namespace"]);
                for need in &policy.spec().context {
                    let is_namespaced = kinds.by_name(&need.resource).is_none_or(|context| context.namespaced);
                    let scope = if is_namespaced { need.scope } else { Scope::Cluster };
                    needs.entry((inventory.key(&need.resource), scope)).or_default().push(policy.name().into());
                }
            }
            for ((context, scope), policies) in needs {
                plan.dependencies.entry(context).or_default().push(Dependency {
                    subjects: resource.clone(),
                    scope,
                    policies,
                });
            }
            plan.subjects.insert(resource.qualified(), resource);
        }
        plan
    }

    pub fn wanted(&self, set: &PolicySet) -> Wanted {
        // A wildcard is never found among the served kinds, which keeps discovery looking for new ones.
        let auditable = set.assignments.iter().filter(|assignment| !assignment.is_admission_only());
        let kinds = auditable.flat_map(|assignment| &assignment.policy.spec().matches.kinds).cloned().collect();
        Wanted { resources: self.subjects.keys().chain(&self.owners).cloned().collect(), kinds }
    }
}

/// The assignments that are in one set but not, unchanged, in the other.
pub fn changed_assignments<'a>(
    before: &'a PolicySet,
    after: &'a PolicySet,
) -> impl Iterator<Item = &'a Arc<Assignment>> {
    let only_in = |a: &'a PolicySet, b: &'a PolicySet| {
        a.assignments.iter().filter(move |own| !b.assignments.iter().any(|other| own.is_same_as(other)))
    };
    only_in(before, after).chain(only_in(after, before))
}

pub fn changed_exceptions<'a>(before: &'a PolicySet, after: &'a PolicySet) -> impl Iterator<Item = &'a Arc<Exception>> {
    let is_same = |a: &Exception, b: &Exception| (&a.name, &a.namespace, &a.spec) == (&b.name, &b.namespace, &b.spec);
    let only_in = move |a: &'a PolicySet, b: &'a PolicySet| {
        a.catalog.exceptions.iter().filter(move |own| !b.catalog.exceptions.iter().any(|other| is_same(own, other)))
    };
    only_in(before, after).chain(only_in(after, before))
}

/// Policies that read the clock are run again this often.
const CLOCK_SECONDS: i64 = 60;

/// The assignments whose results the passing of time alone may have changed.
pub fn assignments_due(set: &PolicySet, then: Timestamp, now: Timestamp) -> impl Iterator<Item = &Arc<Assignment>> {
    let is_new_minute = then.as_second() / CLOCK_SECONDS != now.as_second() / CLOCK_SECONDS;
    set.assignments.iter().filter(move |assignment| {
        let schedule = assignment.binding.spec.schedule.as_ref();
        is_new_minute
            && (assignment.policy.reads.clock
                || schedule.is_some_and(|schedule| schedule.is_open(then) != schedule.is_open(now)))
    })
}

/// The exceptions that expired, or came within a binding's longest lifetime.
pub fn exceptions_due(set: &PolicySet, then: Timestamp, now: Timestamp) -> impl Iterator<Item = &Arc<Exception>> {
    let caps = set.catalog.bindings.iter().filter_map(|binding| binding.spec.exceptions.max_lifetime);
    let spans: Vec<_> = caps.map(|cap| (cap.after(then), cap.after(now))).chain([(then, now)]).collect();
    set.catalog.exceptions.iter().filter(move |exception| {
        exception.spec.expires_at.is_some_and(|end| spans.iter().any(|(from, to)| *from < end && end <= *to))
    })
}
