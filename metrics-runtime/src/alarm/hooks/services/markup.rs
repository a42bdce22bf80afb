//! Keeps an alarm's text from being read as a mention, a link or formatting.

use std::fmt::Write;

use crate::id::text::is_unprintable;

/// Shows as nothing, and breaks up syntax that has no escape.
const BREAK: char = '\u{200b}';

/// How a service reads a piece of text.
#[derive(Clone, Copy)]
pub(super) enum Markup {
    Plain,
    /// Plain but for `<tags>`, `@mentions` and `[links](...)`.
    Tags,
    /// Those, and Markdown with backslash escapes.
    Markdown,
    /// Markdown in which HTML entities are the escape.
    Entities,
    /// Slack's `mrkdwn`.
    Slack,
}

impl Markup {
    pub(super) fn escape(self, text: &str) -> String {
        let is_printable = |c: char| !is_unprintable(c) || matches!(c, '\n' | '\t');
        let chars = text.chars().map(|c| if is_printable(c) { c } else { ' ' });
        let chars: Vec<_> = chars.collect();
        let mut out = String::with_capacity(text.len());
        let mut starts_line = true;
        for (index, &c) in chars.iter().enumerate() {
            let (before, after) = (chars[..index].last(), chars.get(index + 1));
            let is_in_word = [before, after]
                .iter()
                .all(|c| c.is_some_and(|c| c.is_alphanumeric()));
            let is_emphasis = matches!(c, '*' | '~' | '`') || (c == '_' && !is_in_word);
            let is_markdown = is_emphasis
                || matches!(c, '\\' | '[' | ']' | '|')
                || (starts_line && matches!(c, '#' | '>' | '-' | '+'));
            let opens = match c {
                '@' => true,
                '<' => after.is_some_and(|next| !matches!(next, ' ' | '=' | '0'..='9')),
                ']' => after == Some(&'('),
                _ => false,
            };
            match (self, c) {
                (Self::Slack | Self::Entities, '&') => out.push_str("&amp;"),
                (Self::Slack | Self::Entities, '<') => out.push_str("&lt;"),
                (Self::Slack | Self::Entities, '>') => out.push_str("&gt;"),
                (Self::Slack, '@') => out.extend([c, BREAK]),
                (Self::Slack, _) if is_emphasis => out.extend([BREAK, c, BREAK]),
                (Self::Entities, _) if is_markdown => _ = write!(out, "&#{};", u32::from(c)),
                (Self::Markdown, _) if is_markdown => out.extend(['\\', c]),
                (Self::Tags | Self::Markdown, _) if opens => out.extend([c, BREAK]),
                _ => out.push(c),
            }
            starts_line = c == '\n' || (starts_line && c.is_whitespace());
        }
        out
    }
}

/// For HTML and XML.
pub(super) fn escape_xml(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('"', "&quot;");
    let text = text.replace('<', "&lt;").replace('>', "&gt;");
    // XML has no way to write these two.
    text.replace(['\u{fffe}', '\u{ffff}'], " ")
}

#[cfg(test)]
mod tests {
    use super::Markup::*;

    #[test]
    fn ordinary_text_is_left_alone() {
        let text = "p99 of shop.check_out{id=7} is 1.5 s (50%), 支付-1 #2";
        for markup in [Plain, Tags, Markdown, Entities, Slack] {
            assert_eq!(markup.escape(text), text);
        }
        assert_eq!(
            Markdown.escape("a < 5, b <= 6, c > 7"),
            "a < 5, b <= 6, c > 7"
        );
    }

    #[test]
    fn each_markup_defuses_its_own_syntax() {
        let shown = |markup: super::Markup| {
            let escaped = markup.escape("<@all> *b* _i_ [a](b)\r\n # &");
            escaped.replace(super::BREAK, "·")
        };
        assert_eq!(shown(Plain), "<@all> *b* _i_ [a](b) \n # &");
        assert_eq!(shown(Tags), "<·@·all> *b* _i_ [a]·(b) \n # &");
        assert_eq!(
            shown(Markdown),
            "<·@·all> \\*b\\* \\_i\\_ \\[a\\](b) \n \\# &"
        );
        assert_eq!(
            shown(Slack),
            "&lt;@·all&gt; ·*·b·*· ·_·i·_· [a](b) \n # &amp;"
        );
        assert_eq!(
            shown(Entities),
            "&lt;@all&gt; &#42;b&#42; &#95;i&#95; &#91;a&#93;(b) \n &#35; &amp;"
        );
    }
}
