//! Rego on regorus's interpreter, made safe for input that anyone can send.

mod builtins;
mod reads;
mod syntax;

use std::collections::BTreeSet;
use std::num::{NonZeroU32, NonZeroUsize};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use jiff::Timestamp;
use regorus::utils::limits::ExecutionTimerConfig;
use regorus::{Engine, LimitError, PolicyLengthConfig};

pub use reads::Reads;

use super::Value;
use crate::policy::{Problem, RegoModule};

/// Interpreter steps between looks at the timer. A step can be a builtin working on megabytes.
const CHECK_INTERVAL: NonZeroU32 = NonZeroU32::MIN.saturating_add(31);

#[derive(Clone, Copy)]
pub struct Run {
    /// What `time.now_ns()` gives.
    pub now: Timestamp,
    pub limit: Duration,
}

/// One module and the libraries it uses, prepared once and cloned for each run.
pub struct Program {
    engine: Engine,
    package: String,
    modules: Vec<RegoModule>,
    rules: Vec<String>,
    reads: Reads,
}

impl Program {
    pub fn compile(main: &RegoModule, libraries: &[RegoModule]) -> Result<Self, Problem> {
        let crashed = |_| Err(main.problem(1, "the Rego interpreter crashed while loading this"));
        catch_unwind(|| Self::load(main, libraries)).unwrap_or_else(crashed)
    }

    fn load(main: &RegoModule, libraries: &[RegoModule]) -> Result<Self, Problem> {
        let mut engine = Engine::new();
        engine.set_strict_builtin_errors(true);
        // `print` would otherwise write parts of objects to the log.
        engine.set_gather_prints(true);
        engine.set_policy_length_config(PolicyLengthConfig {
            max_col: NonZeroU32::MAX,
            max_lines: NonZeroUsize::MAX,
            ..Default::default()
        });
        let mut modules = vec![main.clone()];
        let mut loaded = 0;
        while let Some(module) = modules.get(loaded).cloned() {
            engine
                .add_policy(loaded.to_string(), module.text.to_string())
                .map_err(|error| load_problem(&modules, main, &error))?;
            let used =
                engine.get_modules().last().map(|parsed| syntax::rooted_paths(parsed, "data")).unwrap_or_default();
            for library in libraries {
                let package: Vec<&str> = library.package().split('.').collect();
                let is_used =
                    library.package() == module.package() || used.iter().any(|path| syntax::overlap(path, &package));
                // A user's copy of a built-in library replaces it, rather than defining each rule twice.
                let is_replaced = || {
                    library.built_in
                        && libraries.iter().any(|other| !other.built_in && other.package() == library.package())
                };
                if is_used && !modules.contains(library) && !is_replaced() {
                    modules.push(library.clone());
                }
            }
            loaded += 1;
        }
        let parsed = engine.get_modules().clone();
        let called: BTreeSet<String> = parsed.iter().flat_map(|module| syntax::called_functions(module)).collect();
        let reads = Reads::of_modules(&parsed, &modules);
        let own = parsed.iter().zip(&modules).filter(|(_, module)| module.package() == main.package());
        let rules = own.flat_map(|(module, _)| syntax::rule_names(module)).collect();
        builtins::install(&mut engine, &called)
            .and_then(|()| engine.eval_query("true".into(), false))
            .map_err(|error| load_problem(&modules, main, &error))?;
        Ok(Self { engine, package: main.package().into(), modules, rules, reads })
    }

    pub fn reads(&self) -> &Reads {
        &self.reads
    }

    /// The rules of the main module's package.
    pub fn rules(&self) -> &[String] {
        &self.rules
    }

    pub fn require_rule(&self, name: &str) -> Result<(), Problem> {
        match self.modules.first() {
            Some(main) if !self.rules.iter().any(|rule| rule == name) => Err(main
                .problem(1, format!("the policy has no `{name}` rule"))
                .hint(format!("write `{name} contains \"message\" if {{ … }}`"))),
            _ => Ok(()),
        }
    }

    pub fn evaluate(&self, rule: &str, input: &Value, run: Run) -> Result<Value, String> {
        if run.limit.is_zero() {
            return Err("the request's deadline passed before its turn".into());
        }
        let mut engine = self.engine.clone();
        engine.set_input(input.clone());
        engine.set_execution_timer_config(ExecutionTimerConfig { limit: run.limit, check_interval: CHECK_INTERVAL });
        builtins::set_clock(run.now);
        let evaluated = catch_unwind(AssertUnwindSafe(|| engine.eval_rule(format!("data.{}.{rule}", self.package))));
        evaluated.map_err(|_| "the Rego interpreter crashed on this input")?.map_err(|error| {
            if matches!(error.downcast_ref(), Some(LimitError::TimeLimitExceeded { .. })) {
                return format!("it ran out of time after {} ms", run.limit.as_millis());
            }
            let (place, message) = locate(&self.modules, &error);
            place.map_or(message.clone(), |(module, line)| module.problem(line, message).to_string())
        })
    }
}

fn load_problem(modules: &[RegoModule], main: &RegoModule, error: &anyhow::Error) -> Problem {
    let (place, message) = locate(modules, error);
    let (module, line) = place.unwrap_or((main, 1));
    module.problem(line, message).hint("policies are Rego v1; `opa check --strict` may say more")
}

/// regorus reports a place only inside its message: `--> file:line:column`, an excerpt, `error: …`.
/// Modules are loaded under their index as their file name.
fn locate<'a>(modules: &'a [RegoModule], error: &anyhow::Error) -> (Option<(&'a RegoModule, usize)>, String) {
    let text = format!("{error:#}");
    let place = text.rsplit_once("--> ").and_then(|(_, place)| {
        let mut numbers = place.split(':').map(str::parse::<usize>);
        Some((modules.get(numbers.next()?.ok()?)?, numbers.next()?.ok()?))
    });
    let messages = text.lines().filter_map(|line| line.strip_prefix("error: ")).filter(|message| !message.is_empty());
    let message = messages.collect::<Vec<_>>().join(": ");
    (
        place,
        if message.is_empty() { text.trim().chars().take(500).collect() } else { message.chars().take(500).collect() },
    )
}
