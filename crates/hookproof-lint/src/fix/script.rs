//! Edits that the rules make to scripts, each spelt for every language.

use hookproof_script::{Ending, Language, Span, Write};

use crate::{Edit, Target};

/// Edits that belong together. One that is `None` is impossible, and so is the fix.
pub(crate) type Edits = Vec<Option<Edit>>;

/// How the quotes round a literal are written: bare, `'`, `"` or `\"`.
pub(crate) fn quote_of(literal: &Span) -> &'static str {
    let before = literal.source.text.get(..literal.start).unwrap_or_default();
    ["\\\"", "\"", "'", "`"].into_iter().find(|quote| before.ends_with(quote)).unwrap_or_default()
}

/// A literal with its quotes.
pub(crate) fn with_quotes(literal: &Span) -> Span {
    let quote = quote_of(literal);
    let is_closed = after(literal).starts_with(quote);
    if is_closed { literal.with(literal.start - quote.len()..literal.end + quote.len()) } else { literal.clone() }
}

/// A span with the blanks before it.
pub(crate) fn with_blanks(span: &Span) -> Span {
    span.with(before(span).trim_end_matches([' ', '\t']).len()..span.end)
}

pub(crate) fn before(span: &Span) -> &str {
    span.source.text.get(..span.start).unwrap_or_default()
}

pub(crate) fn after(span: &Span) -> &str {
    span.source.text.get(span.end..).unwrap_or_default()
}

/// Where some text first stands within a span.
pub(crate) fn find_in(span: &Span, text: &str) -> Option<Span> {
    span.text().find(text).map(|offset| span.with(span.start + offset..span.start + offset + text.len()))
}

/// What stands between a call's outermost brackets.
pub(crate) fn arguments_of(call: &Span) -> Option<Span> {
    let (open, close) = (call.text().find('(')?, call.text().rfind(')')?);
    let inside = call.text().get(open + 1..close)?.trim_end().trim_end_matches(',');
    Some(call.with(call.start + open + 1..call.start + open + 1 + inside.len()))
}

fn line_end(span: &Span) -> &'static str {
    if span.source.text.lines().next().is_some_and(|first| span.source.text[first.len()..].starts_with('\r')) {
        "\r\n"
    } else {
        "\n"
    }
}

/// What parts one statement from the next: a new line if the statement has one to itself.
pub(crate) fn separator(statement: &Span) -> String {
    let indent = &before(statement)[statement.lines().start..];
    let is_alone = indent.trim().is_empty() && statement.path().is_some();
    if is_alone { format!("{}{indent}", line_end(statement)) } else { "; ".to_owned() }
}

pub(crate) fn exit_statement(language: Language, code: i32) -> String {
    match language {
        Language::Shell => format!("exit {code}"),
        Language::Python => format!("sys.exit({code})"),
        Language::JavaScript | Language::TypeScript => format!("process.exit({code})"),
    }
}

impl Target<'_> {
    /// The language of the file or command that holds a span, which embedded code does not share.
    pub(crate) fn language_round(&self, span: &Span) -> Option<Language> {
        let Some(path) = span.path() else { return Some(Language::Shell) };
        self.facts.files.iter().find(|file| file.path == path)?.language
    }

    /// Puts statements before all others but imports and shell options.
    pub(crate) fn prepend(&self, within: &Span, language: Language, statements: &[String]) -> Option<Edit> {
        if self.language_round(within)? != language {
            return None;
        }
        if within.path().is_none() {
            return self.insert_before(
                &within.with(0..0),
                statements.iter().map(|line| format!("{line}; ")).collect::<String>(),
            );
        }
        let start = start_of_code(&within.source.text, language);
        self.insert_before(
            &within.with(start..start),
            statements.iter().map(|line| format!("{line}{}", line_end(within))).collect::<String>(),
        )
    }

    /// The statements that import those of these Python modules that the script lacks.
    pub(crate) fn missing_imports(within: &Span, modules: &[&str]) -> Vec<String> {
        // Importing twice is harmless, so only the head of a long script is searched.
        const HEAD: usize = 8 << 10;
        let text = &within.source.text;
        let lines = text[..text.floor_char_boundary(HEAD)]
            .split(['\n', ';', '"', '\''])
            .filter_map(|line| line.trim().strip_prefix("import "));
        let imported: Vec<_> = lines.flat_map(|names| names.split([',', '#'])).map(str::trim).collect();
        modules.iter().filter(|module| !imported.contains(module)).map(|module| format!("import {module}")).collect()
    }

    /// Makes sure that Python code can use these modules.
    pub(crate) fn importing(&self, within: &Span, language: Language, modules: &[&str]) -> Edits {
        let imports = if language == Language::Python { Self::missing_imports(within, modules) } else { Vec::new() };
        if imports.is_empty() { Vec::new() } else { vec![self.prepend(within, language, &imports)] }
    }

    /// Sends a write to stderr.
    pub(crate) fn to_stderr(self, write: &Write) -> Edits {
        let rename = |from, to| vec![find_in(&write.writer, from).and_then(|name| self.replace(&name, to))];
        match (write.language, write.writer.text()) {
            _ if let Some(merge) = write.diverted.as_ref().filter(|it| it.text() == "2>&1") => {
                vec![self.replace(&with_blanks(merge), "")]
            }
            (Language::Python, writer) if !writer.ends_with("print") && !write.at.text().contains(".stdout") => {
                let whole = Span::whole(&write.at.source);
                let stream = ["stream=sys.stdout", "StreamHandler(sys.stdout"]
                    .iter()
                    .find_map(|it| find_in(&find_in(&whole, it)?, "stdout"));
                vec![stream.and_then(|stream| self.replace(&stream, "stderr"))]
            }
            (Language::Shell, _) if write.at.text().contains(">&") && !write.at.text().ends_with("2>&1") => vec![None],
            (Language::Shell, _) => match write.at.text().strip_suffix("2>&1") {
                Some(kept) => vec![self.replace(&write.at.with(write.at.start + kept.len()..write.at.end), ">&2")],
                None => vec![self.insert_after(&write.at, " >&2")],
            },
            (Language::Python, "print") if !write.at.text().contains("file=") => {
                let add = |arguments: Span| {
                    self.insert_after(
                        &arguments,
                        if arguments.text().trim().is_empty() { "file=sys.stderr" } else { ", file=sys.stderr" },
                    )
                };
                [self.importing(&write.at, write.language, &["sys"]), vec![arguments_of(&write.at).and_then(add)]]
                    .concat()
            }
            (Language::Python, "pprint" | "pprint.pprint") => {
                let stream =
                    arguments_of(&write.at).and_then(|arguments| self.insert_after(&arguments, ", stream=sys.stderr"));
                [self.importing(&write.at, write.language, &["sys"]), vec![stream]].concat()
            }
            (_, "console.log") => rename("log", "error"),
            (_, "console.info") => rename("info", "error"),
            (_, "console.debug") => rename("debug", "error"),
            _ => vec![find_in(&write.at, ".stdout").and_then(|name| self.replace(&name, ".stderr"))],
        }
    }

    /// Exits right after a statement.
    pub(crate) fn exit_after(&self, statement: &Span, language: Language, code: i32) -> Edits {
        let rest = after(statement).lines().next().unwrap_or_default().trim();
        let separator = separator(statement);
        let (at, end) = match rest {
            ";" => (statement.with(statement.start..statement.end + 1), ";"),
            _ => (statement.clone(), ""),
        };
        let (is_last, is_first) = (matches!(rest, "" | ";"), separator != "; ");
        let exit = exit_statement(language, code);
        // A statement that shares its line may be a whole branch, and a heredoc's body has yet to come.
        let edits = match language {
            Language::Shell if statement.text().contains("<<") => {
                vec![self.insert_after(statement, format!("; {exit}")).filter(|_| is_first && is_last)]
            }
            _ if is_first && is_last => vec![self.insert_after(&at, format!("{separator}{exit}{end}"))],
            Language::Python => vec![
                self.insert_after(statement, format!("; {exit}"))
                    .filter(|_| is_last && before(statement).trim_end().ends_with([':', ';'])),
            ],
            Language::Shell => vec![
                self.insert_before(statement, "{ "),
                self.insert_after(statement, format!("; {exit}; }}")).filter(|_| !rest.starts_with('|')),
            ],
            _ => vec![self.insert_before(statement, "void ("), self.insert_after(statement, format!(", {exit})"))],
        };
        [self.importing(statement, language, &["sys"]), edits].concat()
    }

    /// The number of an ending's status, if every ending that takes its status from there is one of these.
    pub(crate) fn own_literal<'e>(&self, ending: &'e Ending, is_alike: impl Fn(usize) -> bool) -> Option<&'e Span> {
        let literal = ending.literal.as_ref().filter(|literal| literal.text().parse::<i32>().is_ok())?;
        self.intent.endings_from(literal).iter().all(|index| is_alike(*index)).then_some(literal)
    }
}

/// The offset after the leading comments, docstring, imports and shell options.
fn start_of_code(text: &str, language: Language) -> usize {
    let (mut offset, mut end_of_head, mut closer) = (0, if text.starts_with('\u{feff}') { 3 } else { 0 }, None);
    for line in text.split_inclusive('\n') {
        let code = line.trim_start_matches('\u{feff}').trim();
        offset += line.len();
        let opened = |opener: &str, closer: &'static str| {
            code.strip_prefix(opener).map(|rest| Some(closer).filter(|_| !rest.contains(closer)))
        };
        let is_import = code.starts_with("import ") || code.starts_with("from ");
        closer = match closer {
            Some(closer) => Some(closer).filter(|_| !code.contains(closer)),
            None if code.is_empty()
                || (code.starts_with(['#', '/']) && !code.starts_with("#!") && !code.starts_with("/*")) =>
            {
                continue;
            }
            None if is_import && code.ends_with(['(', '{']) => Some(if code.ends_with('(') { ")" } else { "}" }),
            None if is_import || code.starts_with("#!") || code.contains("use strict") => None,
            None if language == Language::Shell && code.starts_with("set ") => None,
            None => match opened("\"\"\"", "\"\"\"").or_else(|| opened("'''", "'''")).or_else(|| opened("/*", "*/")) {
                Some(closer) => closer,
                None => break,
            },
        };
        end_of_head = offset;
    }
    end_of_head
}
