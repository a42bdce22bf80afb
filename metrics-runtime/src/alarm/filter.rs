//! The include and exclude keys, for names and for labels.

use regex_lite::{Regex, RegexBuilder};

use super::rule::check_length;
use crate::settings::quoted;

const MAX_COMPILED_BYTES: usize = 1 << 18;

/// One direction of a filter, as written.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Listing {
    pub(super) exact: Vec<String>,
    pub(super) regex: String,
}

#[derive(Debug)]
pub(super) struct Matcher {
    exact: Vec<String>,
    regex: Option<Regex>,
}

#[derive(Debug)]
pub(super) struct Filter {
    pub(super) include: Matcher,
    pub(super) exclude: Matcher,
}

impl Listing {
    pub(super) fn extend(&mut self, exact: impl IntoIterator<Item: Into<String>>) {
        self.exact.extend(exact.into_iter().map(Into::into));
    }

    pub(super) fn compile(&self) -> Result<Matcher, String> {
        check_length(&self.regex)?;
        let build = |pattern: &str| {
            let built = RegexBuilder::new(pattern)
                .size_limit(MAX_COMPILED_BYTES)
                .build();
            built.map_err(|why| {
                format!("{} is not a regular expression: {why}", quoted(&self.regex))
            })
        };
        let regex = match self.regex.as_str() {
            "" => None,
            // Checked alone first, or `a)|(b` would escape the anchors.
            regex => Some(build(regex).and_then(|_| build(&format!("^(?:{regex})$")))?),
        };
        Ok(Matcher {
            exact: self.exact.clone(),
            regex,
        })
    }
}

impl Matcher {
    /// For the list and the regular expression, as far as they are set, whether any text fits.
    fn verdicts<'a>(
        &self,
        texts: impl Iterator<Item = &'a str> + Clone,
    ) -> impl Iterator<Item = bool> {
        let is_listed = |text| self.exact.iter().any(|listed| listed == text);
        let listed = (!self.exact.is_empty()).then(|| texts.clone().any(is_listed));
        let matched = self
            .regex
            .as_ref()
            .map(|regex| texts.clone().any(|text| regex.is_match(text)));
        listed.into_iter().chain(matched)
    }
}

impl Filter {
    /// Whether something that goes by these texts passes every part that is set.
    pub(super) fn passes<'a>(&self, texts: impl Iterator<Item = &'a str> + Clone) -> bool {
        self.include.verdicts(texts.clone()).all(|fits| fits)
            && !self.exclude.verdicts(texts).any(|fits| fits)
    }
}
