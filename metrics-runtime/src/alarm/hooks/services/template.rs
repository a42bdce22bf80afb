//! `text-template` and `recovery-text-template`, and cutting an alarm's text to fit.
//!
//! A JSON template is parsed before it is filled, so no text can change its structure.

use serde_json::{Map, Value};

use super::keys::Keys;
use super::markup::Markup;
use crate::Error;
use crate::alarm::Alarm;
use crate::alarm::hooks::destination::Policy;

const ELLIPSIS: &str = "…";
const DEFAULTS: [&str; 2] = ["Alarm: %s", "Recovered: %s"];

/// What a service makes of a template.
pub(super) struct Format {
    /// For a service whose templates are JSON, the usual one. Others take plain text.
    pub(super) json: Option<&'static str>,
    /// Given the whole template, and the object that holds the text.
    pub(super) markup: fn(&Value, &Map<String, Value>) -> Markup,
    /// Whether a filled template is within the service's size limit.
    pub(super) fits: fn(&Value) -> bool,
}

#[derive(Clone)]
pub(super) struct Templates {
    format: &'static Format,
    /// Null sends nothing.
    alarm: Value,
    recovery: Value,
}

impl Templates {
    pub(super) fn read(keys: &Keys, format: &'static Format) -> Result<Self, Error> {
        // A hook with its own wording gets no recovery in ours, which a keyword filter might refuse.
        let is_worded = keys.settings.contains(&keys.spelling("text-template"));
        let read = |key, default: &str| {
            let text = match keys.settings.text(&keys.spelling(key))? {
                Some(text) => text,
                None if is_worded => String::new(),
                None => format.json.unwrap_or("%s").replace("%s", default),
            };
            format.parse(&text).map_err(|why| keys.invalid(key, why))
        };
        Ok(Self {
            format,
            alarm: read("text-template", DEFAULTS[0])?,
            recovery: read("recovery-text-template", DEFAULTS[1])?,
        })
    }

    /// One notice at a time, of the kinds that have a template.
    pub(super) fn policy(&self) -> Policy {
        Policy {
            takes_alarms: !self.alarm.is_null(),
            takes_recoveries: !self.recovery.is_null(),
            skips_repeats: true,
            ..Policy::ONE_BY_ONE
        }
    }

    pub(super) fn of(&self, notice: &Alarm) -> &Value {
        match notice.recovery_time {
            Some(_) => &self.recovery,
            None => &self.alarm,
        }
    }

    /// The notice's template with as much of its message as fits.
    pub(super) fn fill(&self, notice: &Alarm) -> Value {
        self.format.fit(self.of(notice), &notice.message)
    }
}

impl Format {
    fn parse(&self, text: &str) -> Result<Value, String> {
        let template = match self.json {
            _ if text.trim().is_empty() => return Ok(Value::Null),
            None => Value::from(text),
            Some(usual) => serde_json::from_str(text).map(Value::Object).map_err(|why| {
                let (line, column) = (why.line(), why.column());
                format!("expected a JSON object such as {usual}; see its line {line}, column {column}")
            })?,
        };
        let mut specifiers = text.split("%%").flat_map(|piece| piece.split('%').skip(1));
        if specifiers.any(|rest| {
            !["s", "1$s", "n"]
                .iter()
                .any(|known| rest.starts_with(known))
        }) {
            return Err("`%` must start `%s` (the message), `%n` (a new line) or `%%`".into());
        }
        match (self.fits)(&self.fill(&template, ELLIPSIS)) {
            true => Ok(template),
            false => Err("the template alone is over the service's size limit".into()),
        }
    }

    fn fit(&self, template: &Value, message: &str) -> Value {
        let whole = self.fill(template, message);
        if (self.fits)(&whole) {
            return whole;
        }
        // The message is cut before it is escaped, so no escape is cut in half.
        let cut = |end: usize| self.fill(template, &[&message[..end], ELLIPSIS].concat());
        let ends: Vec<_> = message.char_indices().map(|(end, _)| end).collect();
        let fitting = ends.partition_point(|end| (self.fits)(&cut(*end)));
        // An escape can depend on the next character, so a shorter text may be the larger.
        let mut shorter = ends[..fitting].iter().rev().map(|end| cut(*end));
        shorter.find(self.fits).unwrap_or_else(|| cut(0))
    }

    fn fill(&self, template: &Value, message: &str) -> Value {
        self.fill_part(template, &Map::new(), template, message)
    }

    fn fill_part(
        &self,
        template: &Value,
        holder: &Map<String, Value>,
        part: &Value,
        message: &str,
    ) -> Value {
        match part {
            Value::String(text) => {
                substitute(text, &(self.markup)(template, holder).escape(message)).into()
            }
            Value::Array(items) => (items.iter())
                .map(|item| self.fill_part(template, holder, item, message))
                .collect(),
            Value::Object(fields) => (fields.iter())
                .map(|(key, value)| (key, self.fill_part(template, fields, value, message)))
                .collect(),
            other => other.clone(),
        }
    }
}

fn substitute(text: &str, message: &str) -> String {
    let fill = |piece: &str| {
        let piece = piece.replace("%n", "\n").replace("%1$s", "%s");
        piece.replace("%s", message)
    };
    text.split("%%").map(fill).collect::<Vec<_>>().join("%")
}

/// The length of a text in UTF-16 units, which is never below its characters. 0 for other values.
pub(super) fn characters(value: &Value) -> usize {
    value.as_str().map_or(0, |text| text.encode_utf16().count())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT: Format = Format {
        json: Some("{}"),
        markup: |_, _| Markup::Markdown,
        fits: |body| body.to_string().len() <= 60,
    };

    #[test]
    fn specifiers_are_filled_once() {
        assert_eq!(substitute("%%s %s%n%1$s 5%%", "%s%%"), "%s %s%%\n%s%% 5%");
    }

    #[test]
    fn bad_templates_are_refused() {
        let long = format!(r#"{{"a":"{}"}}"#, "x".repeat(60));
        for (text, why) in [
            (r#"{"a":%s}"#, "column 6"),
            ("[]", "JSON object"),
            (r#"{"a":"5% %s"}"#, "`%` must start"),
            (&long, "size limit"),
        ] {
            assert!(FORMAT.parse(text).unwrap_err().contains(why), "{text}");
        }
    }

    #[test]
    fn any_message_fits_and_keeps_the_structure() {
        let template = FORMAT.parse(r#"{"a":["%s"],"b":1}"#).unwrap();
        let alphabet: Vec<_> = "a_\"\\<@%s\n支😀 }".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let length = random.usize(..60);
            let message: String = (0..length)
                .filter_map(|_| random.choice(&alphabet))
                .collect();
            let body = FORMAT.fit(&template, &message);
            let text = body["a"][0].as_str().unwrap();
            assert_eq!(body, serde_json::json!({"a": [text], "b": 1}));
            let size = body.to_string().len();
            let is_cut = text.ends_with(ELLIPSIS) && size > 50;
            assert!(size <= 60 && (is_cut || text == Markup::Markdown.escape(&message)));
        }
    }
}
