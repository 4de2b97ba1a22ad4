//! PowerShell and `cmd`, read as far as they consist of commands with arguments.

/// The command line that `pwsh -Command` or `cmd /c` is handed, respelt for the bash parser.
pub(super) fn handed_line(program: &str, words: &[String]) -> Option<String> {
    let options: &[&str] = match program {
        "pwsh" | "powershell" => &["-c", "-command"],
        "cmd" => &["/c", "//c", "/k"],
        _ => return None,
    };
    let option = words.iter().position(|word| options.iter().any(|option| word.eq_ignore_ascii_case(option)))?;
    Some(as_bash(&words[option + 1..].join(" ")))
}

/// Respells a line so that each command in it, at any depth of brackets, is a simple command of bash.
pub(super) fn as_bash(line: &str) -> String {
    let mut statements = Statements::default();
    let mut rest = line;
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            '@' if rest.starts_with(['\'', '"']) => {
                let closer = format!("\n{}@", &rest[..1]);
                let (text, after) = rest[1..].split_once(&closer).unwrap_or((&rest[1..], ""));
                statements.word.push_str(&crate::quote(text));
                rest = after;
            }
            '\'' | '"' => {
                let (text, after) = rest.split_once(character).unwrap_or((rest, ""));
                if character == '"' && text.contains('$') && !text.contains(['(', '{', '`']) {
                    statements.word.push_str(&format!("\"{}\"", text.replace('\\', "/").replace("$env:", "$")));
                } else {
                    statements.word.push_str(&crate::quote(text));
                }
                rest = after;
            }
            '#' if statements.word.is_empty() => rest = &rest[rest.find('\n').unwrap_or(rest.len())..],
            '`' => rest = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n')).unwrap_or(rest),
            '&' if statements.word.ends_with('>') => statements.word.push('&'),
            '(' | ')' | '{' | '}' | ';' | '|' | '&' | '\n' => statements.end_statement(),
            ' ' | '\t' | '\r' | ',' => statements.end_word(),
            '\\' => statements.word.push('/'),
            '<' => statements.word.push_str("\\<"),
            _ => statements.word.push(character),
        }
    }
    statements.end_statement();
    statements.text
}

#[derive(Default)]
struct Statements {
    text: String,
    words: Vec<String>,
    word: String,
}

impl Statements {
    fn end_word(&mut self) {
        if !self.word.is_empty() {
            self.words.push(std::mem::take(&mut self.word).replace("$env:", "$"));
        }
    }

    fn end_statement(&mut self) {
        self.end_word();
        let words = std::mem::take(&mut self.words);
        let statement = match &words[..] {
            [] => return,
            [variable, equals, value @ ..] if variable.starts_with('$') && equals == "=" => match value {
                [only] => format!("export {}={only}", &variable[1..]),
                _ => format!("command {}", value.join(" ")),
            },
            // `command` keeps a first word such as `if` from being read as one of bash's keywords.
            _ => format!("command {}", words.join(" ")),
        };
        self.text.push_str(&statement);
        self.text.push('\n');
    }
}
