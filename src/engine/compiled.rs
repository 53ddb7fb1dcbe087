//! A policy made ready to run.

use std::sync::Arc;

use super::parameters::Schema;
use super::pattern::Patterns;
use super::rego::{Program, Reads, Run};
use super::{Value, Violation};
use crate::policy::{Operation, Policy, PolicySpec, Problem, RegoModule, Scope, Source};

pub struct CompiledPolicy {
    pub document: Arc<Policy>,
    pub parameters: Schema,
    pub reads: Reads,
    pub strict: bool,
    /// It says nothing about a stored object.
    pub admission_only: bool,
    rule: Rule,
}

enum Rule {
    Rego(Box<Program>),
    Patterns(Patterns),
}

impl CompiledPolicy {
    pub fn compile(document: &Arc<Policy>, libraries: &[RegoModule]) -> Result<Self, Problem> {
        let spec = &document.spec;
        let (rule, reads) = match &document.rego {
            Some(module) => {
                let program = Program::compile(module, libraries)?;
                program.require_rule("violation")?;
                let reads = program.reads().clone();
                (Rule::Rego(Box::new(program)), reads)
            }
            None => (Rule::Patterns(Patterns::compile(document)?), Reads::of(&["main", "parameters"])),
        };
        let matches = &spec.matches;
        let judges_creation =
            matches.covers_object() && matches.operations_on("").any(|operation| operation == Operation::Create);
        Ok(Self {
            parameters: Schema::compile(document)?,
            strict: spec.strict.unwrap_or_else(|| reads.may_read(&["request"])),
            admission_only: reads.needs_user()
                || !judges_creation
                || !matches.users.is_empty()
                || !matches.groups.is_empty(),
            document: document.clone(),
            reads,
            rule,
        })
    }

    pub fn name(&self) -> &str {
        &self.document.name
    }

    pub fn spec(&self) -> &PolicySpec {
        &self.document.spec
    }

    /// The declared context types that hold only the subject's namespace.
    pub fn namespaced_context(&self) -> impl Iterator<Item = &str> {
        self.spec().context.iter().filter(|need| need.scope == Scope::Namespace).map(|need| need.resource.as_str())
    }

    pub fn violations(&self, input: &Value, run: Run) -> Result<Vec<Violation>, String> {
        match &self.rule {
            Rule::Rego(program) => Violation::read_all(&program.evaluate("violation", input, run)?),
            Rule::Patterns(patterns) => patterns.violations(input),
        }
    }
}

/// Compiles each policy once, however often the set around it is rebuilt.
#[derive(Default)]
pub struct Compiler {
    libraries: Vec<RegoModule>,
    compiled: Vec<Arc<CompiledPolicy>>,
}

impl Compiler {
    pub fn compile(&mut self, policy: &Arc<Policy>, libraries: &[RegoModule]) -> Result<Arc<CompiledPolicy>, Problem> {
        if self.libraries != libraries {
            *self = Self { libraries: libraries.to_vec(), compiled: Vec::new() };
        }
        if let Some(known) = self.compiled.iter().find(|known| Arc::ptr_eq(&known.document, policy)) {
            return Ok(known.clone());
        }
        // Users' files must not be able to change what a built-in policy means.
        let visible = |module: &&RegoModule| policy.source != Source::Library || module.built_in;
        let compiled =
            Arc::new(CompiledPolicy::compile(policy, &libraries.iter().filter(visible).cloned().collect::<Vec<_>>())?);
        self.compiled.retain(|known| Arc::strong_count(&known.document) > 1);
        self.compiled.push(compiled.clone());
        Ok(compiled)
    }
}
