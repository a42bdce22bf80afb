//! Parses the names of rules joined by `&&` and `||`.

use super::cursor::{Cursor, Parsed, is_word};
use super::{Expr, Operator, Reducer};

/// Gives the condition and the rules that are its inputs. Here `&&` binds tighter than `||`.
pub(in crate::alarm) fn parse_composite(text: &str) -> Parsed<(Expr, Vec<&str>)> {
    let mut parser = Parser {
        cursor: Cursor::new(text)?,
        rules: Vec::new(),
    };
    let condition = parser.any()?;
    parser.cursor.finish("`&&` or `||`")?;
    Ok((condition, parser.rules))
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    rules: Vec<&'a str>,
}

impl Parser<'_> {
    fn any(&mut self) -> Parsed<Expr> {
        let mut left = self.all()?;
        while self.cursor.eat("||") {
            left = left.or(self.all()?);
        }
        Ok(left)
    }

    fn all(&mut self) -> Parsed<Expr> {
        let mut left = self.operand()?;
        while self.cursor.eat("&&") {
            left = left.join(Operator::And, self.operand()?);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        self.cursor.enter()?;
        let operand = if self.cursor.eat("(") {
            let inner = self.any()?;
            self.cursor.expect(")")?;
            inner
        } else {
            self.rule()?
        };
        self.cursor.leave();
        Ok(operand)
    }

    fn rule(&mut self) -> Parsed<Expr> {
        let name = match self.cursor.quoted_text()? {
            Some(name) => name,
            None => self
                .cursor
                .take_while(|c| is_word(c) || c == '-' || c == '.'),
        };
        if name.is_empty() {
            return Err(self.cursor.expected("the name of a rule"));
        }
        let input = super::index_of(&mut self.rules, name);
        Ok(Expr::Reduce(Reducer::Count, Box::new(Expr::Metric(input))))
    }
}
