//! A rule's message, with `{name}` and `{id}`.

use super::rule::{Rule, check_length};
use crate::settings::quoted;

pub(super) fn check(template: &str) -> Result<(), String> {
    check_length(template)?;
    fill(template, "", "").map(drop)
}

/// The message of a rule that has passed [`check`].
pub(super) fn of(rule: &Rule, name: &str, id: &str) -> String {
    match &rule.message {
        Some(template) => fill(template, name, id).unwrap_or_default(),
        None => format!("Alarm caused by Rule {}", rule.name),
    }
}

/// A `{` that is never closed is ordinary text.
fn fill(mut template: &str, name: &str, id: &str) -> Result<String, String> {
    let mut message = String::new();
    while let Some((before, rest)) = template.split_once('{')
        && let Some((placeholder, after)) = rest.split_once('}')
    {
        message += before;
        message += match placeholder {
            "name" => name,
            "id" => id,
            other => {
                let other = quoted(&format!("{{{other}}}"));
                return Err(format!(
                    "{other} is not a placeholder; use {{name}} or {{id}}"
                ));
            }
        };
        template = after;
    }
    Ok(message + template)
}
