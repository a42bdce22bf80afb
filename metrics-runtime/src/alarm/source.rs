//! Gathers rules and hooks from a file, from text and from code into one checked set.

use std::path::{Path, PathBuf};

use super::hooks::Hooks;
use super::plan::{KeyError, Plan, at};
use super::rule::{Form, Rule};
use crate::settings::yaml;
use crate::settings::{quoted, suggestion};
use crate::{Error, Registry, oal};

const MAX_RULES: usize = 1000;

/// Where the rules come from. It has no `Debug`, since the text may hold tokens.
#[derive(Clone, Default)]
pub(super) struct Sources {
    pub(super) file: Option<PathBuf>,
    pub(super) text: Option<String>,
    pub(super) rules: Vec<Rule>,
}

pub(super) struct RuleSet {
    /// Composites come last, after the rules they name.
    pub(super) plans: Vec<Plan>,
    pub(super) hooks: Hooks,
    /// The file has no section at all.
    pub(super) is_blank: bool,
}

impl Sources {
    /// With a registry, also checks what depends on its aggregation rules.
    pub(super) fn load(&self, registry: Option<&Registry>) -> Result<RuleSet, Error> {
        let root = match (&self.file, &self.text) {
            (None, text) => yaml::parse(text.as_deref().unwrap_or_default())?,
            (Some(path), None) => yaml::load(regular(path)?)?,
            (Some(path), Some(_)) => {
                let why = "alarm rules were also given as YAML text; use one or the other";
                return Err(Error::new(why).in_file(path.display()));
            }
        };
        let in_file = super::file::rules(&root)?
            .into_iter()
            .map(|(rule, field)| (rule, Some(field)));
        let mut rules: Vec<_> = self
            .rules
            .iter()
            .map(|rule| (rule.clone(), None))
            .chain(in_file)
            .collect();
        let hooks = Hooks::parse(&root)?;
        let is_composite = |rule: &Rule| matches!(rule.form, Form::Composite(_));
        rules.sort_by_key(|(rule, _)| is_composite(rule));
        let plain = rules.partition_point(|(rule, _)| !is_composite(rule));

        let mut plans: Vec<Plan> = Vec::new();
        for (rule, field) in &rules {
            let plan = check_room(rule, &plans)
                .and_then(|()| check_hooks(rule, &hooks))
                .and_then(|()| Plan::compile(rule, &plans[..plain.min(plans.len())]))
                .and_then(|plan| check_scopes(&plan, registry).map(|()| plan));
            plans.push(plan.map_err(|fault| locate(fault, rule, *field))?);
        }
        Ok(RuleSet {
            plans,
            hooks,
            is_blank: root.is_null(),
        })
    }

    /// The file's text, if it can be read. Times and sizes would miss some edits.
    pub(super) fn contents(&self) -> Option<String> {
        let source = regular(self.file.as_ref()?).and_then(yaml::Source::read);
        source.ok().map(|source| source.text)
    }
}

/// The file is read again and again, which would block on a pipe.
fn regular(path: &Path) -> Result<&Path, Error> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Error::new("alarm rules must be in a regular file").in_file(path.display()));
    }
    Ok(path)
}

fn locate(KeyError { key, why }: KeyError, rule: &Rule, field: Option<&yaml::Field>) -> Error {
    match (field, key) {
        (Some(field), "") => field.error(why),
        (Some(field), key) => field.value.settings(&field.key).invalid(key, why),
        (None, "") => Error::new(why).for_key(quoted(&rule.name)),
        (None, key) => Error::new(why).for_key(format!("{}.{key}", rule.name)),
    }
}

fn check_room(rule: &Rule, plans: &[Plan]) -> Result<(), KeyError> {
    if plans.len() == MAX_RULES {
        Err(at("")(format!(
            "there are more than the limit of {MAX_RULES} rules"
        )))
    } else if plans.iter().any(|plan| plan.rule.name == rule.name) {
        Err(at("")("another rule has this name".to_owned()))
    } else {
        Ok(())
    }
}

fn check_hooks(rule: &Rule, hooks: &Hooks) -> Result<(), KeyError> {
    let known = hooks.names();
    match rule.hooks.iter().find(|name| !known.contains(name)) {
        Some(name) => {
            let hint = suggestion(name, known.iter().map(String::as_str));
            Err(at("hooks")(format!(
                "there is no hook {}{hint}",
                quoted(name)
            )))
        }
        None => Ok(()),
    }
}

/// Entities of different scopes never meet, so such a rule could not work.
fn check_scopes(plan: &Plan, registry: Option<&Registry>) -> Result<(), KeyError> {
    let mut scoped = (plan.inputs.iter())
        .filter_map(|input| Some((&input.name, oal::scope_of(registry?, &input.name)?)));
    let Some((first, scope)) = scoped.next() else {
        return Ok(());
    };
    match scoped.find(|(_, other)| *other != scope) {
        Some((second, other)) => Err(at("expression")(format!(
            "`{first}` has the scope {} and `{second}` has {}, but a rule's metrics must share one",
            scope.name(),
            other.name()
        ))),
        None => Ok(()),
    }
}
