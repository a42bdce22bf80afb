//! Builds nodes from the parser's events, within limits on depth and expanded size.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::str::Chars;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::{ScanError, TScalarStyle};

use super::{Content, Field, Node, Source};
use crate::Error;
use crate::settings::Origin;

const MAX_DEPTH: usize = 32;
/// The limits on nodes and text count an alias as all that it expands to.
const MAX_NODES: usize = 100_000;
const MAX_TEXT_BYTES: usize = 4 << 20;

impl Source {
    /// Parses the one document in the text. Duplicate keys are kept.
    pub(crate) fn parse(&self) -> Result<Node, Error> {
        let mut tree = TreeBuilder {
            source: self,
            parser: Parser::new_from_str(&self.text),
            anchors: HashMap::new(),
            nodes: 0,
            bytes: 0,
        };
        let mut document = tree.node(1, Content::Null);
        loop {
            match tree.next()? {
                (Event::StreamEnd, _) => return Ok(document),
                (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _) => {}
                (event, line) => match tree.value(event, line, 0)?.0 {
                    node if node.is_null() => {}
                    node if document.is_null() => document = node,
                    node => {
                        return Err(node.error("a second document starts here; remove the `---`"));
                    }
                },
            }
        }
    }
}

struct TreeBuilder<'a> {
    source: &'a Source,
    parser: Parser<Chars<'a>>,
    anchors: HashMap<usize, Anchor>,
    nodes: usize,
    bytes: usize,
}

#[derive(Clone)]
struct Anchor {
    node: Node,
    height: usize,
    nodes: usize,
    bytes: usize,
}

impl TreeBuilder<'_> {
    fn next(&mut self) -> Result<(Event, usize), Error> {
        match self.parser.next_token() {
            Ok((event, marker)) => Ok((event, marker.line())),
            Err(error) => Err(self.syntax_error(&error)),
        }
    }

    /// Reads the value that starts with `event`, and gives it with its height.
    fn value(&mut self, event: Event, line: usize, depth: usize) -> Result<(Node, usize), Error> {
        let before = (self.nodes, self.bytes);
        self.count(line, depth, 1, 0)?;
        let (content, height, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                self.count(line, depth, 0, text.len())?;
                (self.scalar(&text, style, line)?, 0, anchor)
            }
            Event::SequenceStart(anchor, _) => {
                let (items, height) = self.children(depth)?;
                (Content::List(items.into()), height, anchor)
            }
            Event::MappingStart(anchor, _) => {
                let (items, height) = self.children(depth)?;
                (Content::Map(fields(&items)?.into()), height, anchor)
            }
            Event::Alias(id) => return self.alias(id, line, depth),
            _ => return Err(self.error(line, "not valid YAML: a value is missing")),
        };
        let node = self.node(line, content);
        if anchor != 0 {
            let anchored = Anchor {
                node: node.clone(),
                height,
                nodes: self.nodes - before.0,
                bytes: self.bytes - before.1,
            };
            self.anchors.insert(anchor, anchored);
        }
        Ok((node, height))
    }

    fn children(&mut self, depth: usize) -> Result<(Vec<Node>, usize), Error> {
        let (mut items, mut tallest) = (Vec::new(), 0);
        loop {
            let (event, line) = self.next()?;
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                return Ok((items, tallest + 1));
            }
            let (item, height) = self.value(event, line, depth + 1)?;
            tallest = tallest.max(height);
            items.push(item);
        }
    }

    fn alias(&mut self, id: usize, line: usize, depth: usize) -> Result<(Node, usize), Error> {
        let Some(anchor) = self.anchors.get(&id).cloned() else {
            return Err(self.error(line, "an alias refers to a value that contains it"));
        };
        self.count(line, depth + anchor.height, anchor.nodes, anchor.bytes)?;
        Ok((anchor.node, anchor.height))
    }

    fn scalar(&self, text: &str, style: TScalarStyle, line: usize) -> Result<Content, Error> {
        if self.source.lossy && text.contains(char::REPLACEMENT_CHARACTER) {
            let why = "this line is neither UTF-8 nor UTF-16; save the file as UTF-8";
            return Err(self.error(line, why));
        }
        let text = match style {
            TScalarStyle::Plain => text.trim_matches([' ', '\u{a0}']),
            _ => text,
        };
        Ok(match (style, text) {
            (TScalarStyle::Plain, "" | "~" | "null" | "Null" | "NULL") => Content::Null,
            _ => Content::Text(text.into()),
        })
    }

    /// Adds to the size of the document, and fails beyond any limit.
    fn count(
        &mut self,
        line: usize,
        depth: usize,
        nodes: usize,
        bytes: usize,
    ) -> Result<(), Error> {
        self.nodes += nodes;
        self.bytes += bytes;
        if depth > MAX_DEPTH {
            return Err(self.error(line, format!("nested more than {MAX_DEPTH} levels deep")));
        }
        if self.nodes > MAX_NODES || self.bytes > MAX_TEXT_BYTES {
            let why = format!("more than {MAX_NODES} values or 4 MB once aliases are expanded");
            return Err(self.error(line, why));
        }
        Ok(())
    }

    fn node(&self, line: usize, content: Content) -> Node {
        let file = self.source.file.clone();
        Node {
            file,
            line,
            content,
        }
    }

    fn error(&self, line: usize, why: impl Display) -> Error {
        Origin::Line(self.source.file.clone(), line).error(None, why)
    }

    fn syntax_error(&self, error: &ScanError) -> Error {
        let (line, info) = (error.marker().line(), error.info());
        if info.contains("recursion limit") {
            return self.error(line, format!("nested more than {MAX_DEPTH} levels deep"));
        }
        let text = self.source.text.lines().nth(line.saturating_sub(1));
        let hint = match text {
            _ if info.contains("anchor") => {
                "; put quotes round a value that starts with `*` or `&`"
            }
            Some(text) if text.trim_start_matches(' ').starts_with('\t') => {
                "; indent with spaces, not tabs"
            }
            Some(text) if text.contains('\u{a0}') => "; this line has a no-break space (U+00A0)",
            _ => "",
        };
        self.error(line, format!("not valid YAML: {info}{hint}"))
    }
}

/// Pairs keys with values, and takes in the fields of `<<` that are not set beside it.
fn fields(items: &[Node]) -> Result<Vec<Field>, Error> {
    let (mut fields, mut merged) = (Vec::new(), Vec::new());
    for [key, value] in items.as_chunks().0 {
        match key.as_text() {
            Some("<<") => {
                for map in value.as_list().unwrap_or(std::slice::from_ref(value)) {
                    merged.extend(map.as_map().ok_or_else(|| key.error("`<<` needs a map"))?);
                }
            }
            Some(text) => {
                let mut value = value.clone();
                if value.is_null() {
                    // The parser places an absent value at whatever follows it.
                    value.line = key.line;
                }
                let (key, line) = (text.to_owned(), key.line);
                fields.push(Field { key, line, value });
            }
            None => return Err(key.error("a key must be plain text")),
        }
    }
    if !merged.is_empty() {
        let mut seen: HashSet<String> = fields.iter().map(|field| field.key.clone()).collect();
        merged.retain(|field: &&Field| seen.insert(field.key.clone()));
        fields.extend(merged.into_iter().cloned());
    }
    Ok(fields)
}

#[cfg(test)]
mod tests {
    use super::super::parse;

    #[test]
    fn scalars_stay_text_and_know_their_lines() {
        let root = parse("# note\na: 010\nb:\nc:\n  - 'null'\n  - 1e3\n").unwrap();
        let text_and_line = |node: &super::Node| (node.as_text().map(str::to_owned), node.line);
        assert_eq!(
            text_and_line(root.get("a").unwrap()),
            (Some("010".into()), 2)
        );
        assert_eq!(text_and_line(root.get("b").unwrap()), (None, 3));
        let list = root.get("c").unwrap().as_list().unwrap();
        assert_eq!(text_and_line(&list[0]), (Some("null".into()), 5));
    }

    #[test]
    fn tabs_and_no_break_spaces_stay_inside_text() {
        let text = "a:\t&x |\n  1:\t2\n\n  3:\u{a0}4\nb:\u{a0}'5:\t6\n  7:\t8'\n";
        let list = "c:\n- '9:\t0'\n- |\n  d:\te\n";
        let keys = parse(&[text, list].concat()).unwrap().settings("s");
        assert_eq!(keys.text("a").unwrap().unwrap(), "1:\t2\n\n3:\u{a0}4\n");
        assert_eq!(keys.text("b").unwrap().unwrap(), "5:\t6 7:\t8");
        assert_eq!(keys.list("c", ',').unwrap().unwrap(), ["9:\t0", "d:\te"]);
    }

    #[test]
    fn own_keys_win_over_merged_ones() {
        let root = parse("base: &b {x: 1, y: 2}\nuse:\n  <<: *b\n  y: 3\n").unwrap();
        let settings = root.get("use").unwrap().settings("use");
        assert_eq!(settings.parse("x").unwrap(), Some(1));
        assert_eq!(settings.parse("y").unwrap(), Some(3));
    }

    #[test]
    fn a_repeated_key_names_both_lines() {
        let error = parse("a:\n  b: 1\n  b: 2\n").unwrap_err().to_string();
        assert!(
            error.starts_with("line 3") && error.ends_with("line 2"),
            "{error}"
        );
    }

    #[test]
    fn random_text_parses_or_says_where_it_does_not() {
        let pieces = [
            "a", ": ", "\n", "  ", "- ", "[", "]", "{", "}", ",", "&x ", "*x", "<<", "\"", "'",
            "? ", "---", "|", "#", "\t", "é", "!t ",
        ];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5_000 {
            let text: String = (0..random.usize(..14))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            if let Err(error) = parse(&text) {
                assert!(error.line().is_some(), "{text:?}: {error}");
            }
        }
    }
}
