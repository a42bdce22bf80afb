//! One table, laid out for a terminal or as Markdown. Whatever a cell holds stays text.

use comfy_table::{CellAlignment, presets};
use console::Style;
use metertree::report::one_line;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Column<'a> {
    /// Text from the input.
    Name(&'a str),
    Number(&'a str),
    /// Our own words.
    Remark(&'a str),
}

pub(crate) struct Table<'a> {
    columns: Vec<Column<'a>>,
    rows: Vec<(Vec<String>, Style)>,
}

impl<'a> Table<'a> {
    pub(crate) fn new(columns: impl IntoIterator<Item = Column<'a>>) -> Self {
        Self {
            columns: columns.into_iter().collect(),
            rows: Vec::new(),
        }
    }

    /// Takes a cell for each column. A column whose cells are all empty is left out.
    pub(crate) fn push(&mut self, cells: impl IntoIterator<Item = String>, style: Style) {
        let cells = cells.into_iter().map(|cell| one_line(&cell).into_owned());
        self.rows.push((cells.collect(), style));
    }

    fn used_columns(&self) -> Vec<(usize, Column<'a>)> {
        let is_used = |at: usize| self.rows.iter().any(|(cells, _)| !cells[at].is_empty());
        let columns = self.columns.iter().copied().enumerate();
        columns.filter(|(at, _)| is_used(*at)).collect()
    }

    pub(crate) fn for_terminal(&self) -> String {
        let columns = self.used_columns();
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(columns.iter().map(|(_, column)| column.heading()));
        for (cells, _) in &self.rows {
            // A dash keeps the numbers of a line in their columns for `awk`.
            table.add_row(columns.iter().map(|&(at, column)| match column {
                Column::Number(_) if cells[at].is_empty() => "-",
                _ => &cells[at],
            }));
        }
        for (laid_out, (_, column)) in table.column_iter_mut().zip(&columns) {
            laid_out.set_padding((0, 2));
            if matches!(column, Column::Number(_)) {
                laid_out.set_cell_alignment(CellAlignment::Right);
            }
        }
        let heading = Style::new().bold();
        let styles = std::iter::once(&heading).chain(self.rows.iter().map(|(_, style)| style));
        (table.lines().zip(styles))
            .map(|(line, style)| format!("{}\n", style.apply_to(line.trim_end())))
            .collect()
    }

    pub(crate) fn as_markdown(&self) -> String {
        let columns = self.used_columns();
        let line = |cell: &dyn Fn(usize, Column<'_>) -> String| {
            let cells: Vec<_> = columns
                .iter()
                .map(|&(at, column)| cell(at, column))
                .collect();
            format!("| {} |\n", cells.join(" | "))
        };
        let mut text = line(&|_, column| column.heading().into());
        text += &line(&|_, column| match column {
            Column::Number(_) => "---:".into(),
            _ => "---".into(),
        });
        for (cells, _) in &self.rows {
            text += &line(&|at, column| match column {
                Column::Name(_) => code(&cells[at]),
                _ => cells[at].clone(),
            });
        }
        text
    }
}

impl<'a> Column<'a> {
    fn heading(self) -> &'a str {
        let (Self::Name(heading) | Self::Number(heading) | Self::Remark(heading)) = self;
        heading
    }
}

/// Markdown for `text` as code, in which a forge makes no links and mentions nobody.
fn code(text: &str) -> String {
    if !text.contains(['`', '|', '\\', '<']) {
        return format!("`{text}`");
    }
    let escaped = text.chars().map(|character| match character {
        _ if character.is_ascii_punctuation() => format!("&#{};", u32::from(character)),
        _ => character.into(),
    });
    format!("<code>{}</code>", escaped.collect::<String>())
}
