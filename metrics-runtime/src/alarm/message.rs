//! A rule's message, with `{name}` and `{id}`.

use super::rule::check_length;
use crate::settings::quoted;

#[derive(Debug)]
pub(super) struct Template(Vec<Piece>);

#[derive(Debug)]
enum Piece {
    Text(String),
    Name,
    Id,
}

impl Template {
    pub(super) fn literal(text: String) -> Self {
        Self(vec![Piece::Text(text)])
    }

    /// A `{` that is never closed is ordinary text.
    pub(super) fn parse(mut text: &str) -> Result<Self, String> {
        check_length(text)?;
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once('{')
            && let Some((placeholder, after)) = rest.split_once('}')
        {
            pieces.push(Piece::Text(before.to_owned()));
            pieces.push(match placeholder {
                "name" => Piece::Name,
                "id" => Piece::Id,
                other => {
                    let other = quoted(&format!("{{{other}}}"));
                    return Err(format!(
                        "{other} is not a placeholder; use {{name}} or {{id}}"
                    ));
                }
            });
            text = after;
        }
        pieces.push(Piece::Text(text.to_owned()));
        Ok(Self(pieces))
    }

    pub(super) fn fill(&self, name: &str, id: &str) -> String {
        let texts = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text,
            Piece::Name => name,
            Piece::Id => id,
        });
        texts.collect()
    }
}
