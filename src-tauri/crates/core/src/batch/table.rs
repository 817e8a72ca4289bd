//! Prompts as a spreadsheet saves them: the column named `prompt`, or the only column.

use super::Prompt;
use crate::{Error, Result};

const SEPARATORS: [u8; 3] = *b",;\t";
/// How far down a header may be, under titles.
const HEADER_ROWS: usize = 8;
/// A last row that no list holds. The reader lets an open quote swallow it without complaint.
const END: &str = "\0";

struct Row {
    line: u32,
    cells: Vec<String>,
}

impl Row {
    fn column(&self, name: &str) -> Option<usize> {
        self.cells.iter().position(|cell| cell.eq_ignore_ascii_case(name))
    }

    fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| !self.cells[column].is_empty())
    }

    fn prompt(&self, column: usize, id: Option<usize>) -> Result<Prompt> {
        if self.cells.last().is_some_and(|cell| cell.ends_with(END)) {
            let line = self.line;
            return Err(Error::invalid(format!("line {line}: a quote is never closed. Close it")));
        }
        let cell = |column: usize| self.cells.get(column).filter(|cell| !cell.is_empty()).cloned();
        let empty =
            || Error::invalid(format!("line {}: the prompt is empty. Give some text", self.line));
        let (text, id) = (cell(column).ok_or_else(empty)?, id.and_then(cell));
        Ok(Prompt { line: self.line, text, id: id.map(Into::into) })
    }
}

pub(super) fn opens_with_header(text: &str) -> bool {
    let first = text.trim_start().lines().next().unwrap_or("");
    // A sentence may have the word between commas too, but then a space follows them.
    let is_name = |cell: &str| cell.trim_end().trim_matches('"').eq_ignore_ascii_case("prompt");
    first.split(SEPARATORS.map(char::from)).any(is_name) && !first.contains(", ")
}

pub(super) fn read(text: &str) -> Result<Vec<Prompt>> {
    let mut readings = SEPARATORS.map(|separator| rows(text, separator));
    // The true separator gives the most cells in every row, since spreadsheets pad short rows.
    readings.sort_by_key(|rows| std::cmp::Reverse(rows.iter().map(|row| row.cells.len()).min()));
    let mut headed = readings.iter().filter_map(|rows| under_header(rows));
    if let Some(first) = headed.next() {
        return first.or_else(|fault| headed.find_map(Result::ok).ok_or(fault));
    }
    let is_one_column = |rows: &&Vec<Row>| {
        rows.iter().all(|row| row.filled().count() == 1 && row.filled().eq(rows[0].filled()))
    };
    let is_wide = |rows: &Vec<Row>| rows.iter().all(|row| row.cells.len() > 1);
    let only = readings.iter().find(|rows| is_one_column(rows) || is_wide(rows));
    let rows = only.filter(is_one_column).ok_or_else(|| {
        Error::invalid(
            "the table has several columns. Add a header that names one of them \"prompt\"",
        )
    })?;
    rows.iter().map(|row| row.prompt(row.filled().next().unwrap_or(0), None)).collect()
}

fn under_header(rows: &[Row]) -> Option<Result<Vec<Prompt>>> {
    let mut candidates = rows.iter().enumerate().take(HEADER_ROWS);
    let (at, column) = candidates.find_map(|(at, row)| Some((at, row.column("prompt")?)))?;
    let (width, id) = (rows[at].cells.len(), rows[at].column("id"));
    let prompt = |row: &Row| {
        if row.filled().any(|column| column >= width) {
            let advice = "Put a prompt that holds the separator in quotes";
            let line = row.line;
            return Err(Error::invalid(format!(
                "line {line}: there are more cells than columns. {advice}"
            )));
        }
        row.prompt(column, id)
    };
    Some(rows[at + 1..].iter().map(prompt).collect())
}

/// Without the empty rows, and without Excel's `sep=` line.
fn rows(text: &str, separator: u8) -> Vec<Row> {
    let text = format!("{text}\n{END}");
    let mut format = csv::ReaderBuilder::new();
    format.delimiter(separator).has_headers(false).flexible(true);
    let mut rows = Vec::new();
    // Reading ragged rows from a string can't fail.
    for record in format.from_reader(text.as_bytes()).records().flatten() {
        // A record's position lies before the blank lines that lead up to it.
        let (line, byte) = record.position().map_or((1, 0), |at| (at.line(), at.byte() as usize));
        let source = text[byte..].trim_start_matches('\n');
        let line = line as u32 + (text.len() - byte - source.len()) as u32;
        if source == END {
            break;
        }
        let row = Row { line, cells: record.iter().map(|cell| cell.trim().into()).collect() };
        if row.filled().next().is_some() && !(rows.is_empty() && source.starts_with("sep=")) {
            rows.push(row);
        }
    }
    rows
}
