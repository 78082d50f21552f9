//! Plain text in aligned columns.

use crate::text::{printable, shorten};

/// One long name must not push every other row off the screen.
const CELL_CHARS: usize = 60;
const LAST_CELL_CHARS: usize = 300;

/// A line for each row. The last cell of a row may be long, and sets no width.
pub fn align(indent: &str, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut widths = Vec::new();
    let mut lines = Vec::new();
    for mut cells in rows {
        let last = cells.pop().unwrap_or_default();
        let cells: Vec<_> =
            cells.iter().map(|c| shorten(&printable(c), CELL_CHARS).into_owned()).collect();
        widths.resize(widths.len().max(cells.len()), 0);
        for (width, cell) in widths.iter_mut().zip(&cells) {
            *width = cell.chars().count().max(*width);
        }
        lines.push((cells, last));
    }
    let lines = lines.into_iter().map(|(cells, last)| {
        let cells = cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        let line = cells.collect::<String>() + &shorten(&printable(&last), LAST_CELL_CHARS);
        format!("{indent}{}\n", line.trim_end())
    });
    lines.collect()
}

/// Makes a row for [`align`] from anything that can be displayed.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(super) use cells;
