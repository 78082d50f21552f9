//! Redirects and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Parsed, Parser, Part, Redirect, Stream, Word, in_name};

/// Longer operators come before those that they start with.
const OPERATORS: &[&str] =
    &["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">"];

pub(super) struct Pending {
    delimiter: String,
    strips_tabs: bool,
    expands: bool,
    body: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        let start = self.rest;
        // `{name}>file` picks a free descriptor, which is never below 10.
        let named = self.eat("{") && !self.take_while(in_name).is_empty() && self.eat("}");
        if !named {
            self.rest = start;
        }
        let descriptor = self.take_while(|c| c.is_ascii_digit()).parse().ok();
        let descriptor = if named { Some(10) } else { descriptor };
        let is_process = self.rest.starts_with("<(") || self.rest.starts_with(">(");
        let is_argument = descriptor.is_some() && self.rest.starts_with('&');
        let operator = OPERATORS.iter().find(|operator| self.rest.starts_with(**operator));
        let Some(&operator) = operator.filter(|_| !is_process && !is_argument) else {
            self.rest = start;
            return Ok(None);
        };
        self.eat(operator);
        self.skip_blanks();
        let start = self.rest;
        let word = self.word()?.ok_or("a redirect has no target")?;
        let kind = match operator {
            "<<<" => Stream::Text(word),
            "<<" | "<<-" => self.open_document(&word, self.since(start), operator == "<<-")?,
            "<" | "<&" => Stream::Read(word),
            ">>" | "&>>" | "<>" => Stream::Append(word),
            ">&" => Stream::Duplicate(word),
            _ => Stream::Write(word),
        };
        Ok(Some(Redirect { descriptor, kind }))
    }

    fn open_document(&mut self, word: &Word, written: &str, strips_tabs: bool) -> Parsed<Stream> {
        let delimiter = word.iter().map(|part| match part {
            Part::Bare(text) | Part::Quoted(text) => Ok(text.as_str()),
            _ => Err("a here-document's delimiter holds an expansion"),
        });
        let delimiter = delimiter.collect::<Parsed<_>>()?;
        let expands = !written.replace("\\\n", "").contains(['\'', '"', '\\']);
        let body = Rc::new(OnceCell::new());
        self.documents.push(Pending { delimiter, strips_tabs, expands, body: Rc::clone(&body) });
        Ok(Stream::Document(body))
    }

    /// Reads the bodies that the line just ended has promised. The text's end closes them too.
    pub(super) fn read_documents(&mut self) -> Parsed<()> {
        for pending in std::mem::take(&mut self.documents) {
            let mut body = String::new();
            while !self.rest.is_empty() {
                if pending.strips_tabs {
                    self.take_while(|c| c == '\t');
                }
                // bash lets `EOF)` close both the document and a substitution.
                let after = self.rest.strip_prefix(&pending.delimiter);
                if self.depth > 0 && after.is_some_and(|after| after.starts_with(')')) {
                    self.eat(&pending.delimiter);
                    break;
                }
                let line = self.document_line(pending.expands);
                if line == pending.delimiter {
                    break;
                }
                body.extend([&line, "\n"]);
            }
            let word = match pending.expands {
                true => self.within(&body, |parser| parser.expanding(None))?,
                false => vec![Part::Quoted(body)],
            };
            pending.body.get_or_init(|| word);
        }
        Ok(())
    }

    fn document_line(&mut self, joins: bool) -> String {
        let mut line = String::new();
        loop {
            let piece = self.take_while(|c| c != '\n');
            line.push_str(piece);
            let escaped = (piece.len() - piece.trim_end_matches('\\').len()) % 2 == 1;
            if !(self.eat("\n") && joins && escaped) {
                return line;
            }
            line.pop();
        }
    }
}
