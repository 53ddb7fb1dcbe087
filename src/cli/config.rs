//! Makes every flag a `PARAPET_*` variable and a key in `--config`. A flag beats a variable, which
//! beats the file.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Command};

use crate::policy::{Document, Json, Problem, files};

/// Flags under this heading choose what one query shows, so they are not settings.
const FILTERS: &str = "Filters";

pub fn layer(command: Command, arguments: &[OsString]) -> Result<Command, Problem> {
    let command = with_variables(command);
    let Ok(matches) = command.clone().ignore_errors(true).try_get_matches_from(arguments) else { return Ok(command) };
    let levels: Vec<_> = std::iter::successors(matches.subcommand(), |(_, matches)| matches.subcommand()).collect();
    let Some(path) = levels.last().and_then(|(_, matches)| matches.try_get_one::<PathBuf>("config").ok()?) else {
        return Ok(command);
    };
    let mut documents = files::read_documents(path)?;
    let Some(file) = documents.pop() else { return Ok(command) };
    if !file.value.is_object() || !documents.is_empty() {
        return Err(file.place.problem("expected one mapping of settings").hint("write lines such as `mode: enforce`"));
    }
    file.place.reject_repeated_keys()?;
    let known = setting_names(&command);
    if let Some(key) = keys(&file).find(|key| !known.contains(&key.replace('-', "_"))) {
        let problem = file.place.at(key).problem(format!("unknown setting `{key}`"));
        return Err(problem.suggest(
            key,
            known.iter().map(String::as_str),
            "settings are named as the flags in `parapet serve --help`",
        ));
    }
    with_defaults(command, &levels.iter().map(|(name, _)| *name).collect::<Vec<_>>(), &file)
}

fn keys(file: &Document) -> impl Iterator<Item = &String> {
    file.value.as_object().into_iter().flat_map(|fields| fields.keys())
}

fn setting_name(arg: &Arg) -> Option<String> {
    arg.get_long().filter(|_| arg.get_help_heading() != Some(FILTERS)).map(|long| long.replace('-', "_"))
}

fn setting_names(command: &Command) -> BTreeSet<String> {
    command.get_arguments().filter_map(setting_name).chain(command.get_subcommands().flat_map(setting_names)).collect()
}

fn with_variables(command: Command) -> Command {
    let bind = |arg: Arg| {
        let Some(name) = setting_name(&arg) else { return arg };
        let arg = arg.env(format!("PARAPET_{}", name.to_uppercase())).hide_env(true);
        if matches!(arg.get_action(), ArgAction::SetTrue) {
            arg.value_parser(clap::builder::BoolishValueParser::new())
        } else {
            arg
        }
    };
    command.mut_args(bind).mut_subcommands(with_variables)
}

fn with_defaults(mut command: Command, path: &[&str], file: &Document) -> Result<Command, Problem> {
    if let Some((name, rest)) = path.split_first() {
        if let Some(subcommand) = command.find_subcommand_mut(name) {
            *subcommand = with_defaults(subcommand.clone(), rest, file)?;
        }
        return Ok(command);
    }
    for key in keys(file) {
        let name = Some(key.replace('-', "_"));
        let Some(arg) = command.get_arguments().find(|arg| setting_name(arg) == name).cloned() else { continue };
        let setting = file.field(key);
        if !setting.value.is_null() {
            let values = as_flag_values(&arg, &setting.value);
            check(&arg, &values).map_err(|why| {
                setting
                    .place
                    .problem(format!("`{key}`: {why}"))
                    .hint(format!("see `parapet {} --help`", command.get_name()))
            })?;
            command = command.mut_arg(arg.get_id(), |arg| arg.default_values(values).required(false));
        }
    }
    Ok(command)
}

fn as_flag_values(arg: &Arg, value: &Json) -> Vec<String> {
    let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    if !matches!(arg.get_action(), ArgAction::Append) {
        return vec![text(value)];
    }
    // compliance-framework writes a list as a string of JSON.
    let decoded = value.as_str().and_then(|text| serde_json::from_str::<Vec<Json>>(text).ok());
    match (decoded.as_ref().or(value.as_array()), value) {
        (Some(items), _) => items.iter().map(text).collect(),
        (None, Json::Object(fields)) => fields.iter().map(|(key, value)| format!("{key}={value}")).collect(),
        (None, single) => vec![text(single)],
    }
}

/// Parses each value alone, so that a complaint can be pinned to its line of the file.
fn check(arg: &Arg, values: &[String]) -> Result<(), String> {
    let alone = Arg::new("value")
        .long("value")
        .value_parser(arg.get_value_parser().clone())
        .value_delimiter(arg.get_value_delimiter());
    let alone = Command::new("setting").no_binary_name(true).arg(alone);
    for value in values {
        if let Err(error) = alone.clone().try_get_matches_from([format!("--value={value}")]) {
            let message = error.to_string().replace(" for '--value <value>'", "");
            let lines = message.lines().take_while(|line| !line.is_empty()).map(str::trim);
            return Err(lines.collect::<Vec<_>>().join(" ").trim_start_matches("error: ").into());
        }
    }
    Ok(())
}
