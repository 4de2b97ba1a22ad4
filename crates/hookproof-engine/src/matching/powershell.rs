//! PowerShell commands as rules see them: one at a time, in lower case, with a cmdlet in the place of its alias.

const ALIASES: &[(&str, &[&str])] = &[
    ("copy-item", &["copy", "cp", "cpi"]),
    ("get-childitem", &["dir", "gci", "ls"]),
    ("get-content", &["cat", "gc", "type"]),
    ("invoke-expression", &["iex"]),
    ("invoke-restmethod", &["irm"]),
    ("invoke-webrequest", &["iwr"]),
    ("move-item", &["mi", "move", "mv"]),
    ("new-item", &["ni"]),
    ("remove-item", &["del", "erase", "rd", "ri", "rm", "rmdir"]),
    ("rename-item", &["ren", "rni"]),
    ("set-location", &["cd", "chdir", "sl"]),
    ("start-process", &["saps", "start"]),
    ("stop-process", &["kill", "spps"]),
    ("write-output", &["echo", "write"]),
];

/// The commands of a line, split at each separator that is not in quotes.
pub(super) fn commands(line: &str) -> Vec<String> {
    let mut quote = None;
    let ends_command = |character: char| {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
        quote.is_none() && matches!(character, ';' | '|' | '&' | '\n')
    };
    line.split(ends_command).map(canonical).collect()
}

/// A command, or a rule's pattern, in the form in which the two are compared.
pub(super) fn canonical(text: &str) -> String {
    let text = text.trim().to_lowercase();
    let (name, rest) = text.split_at(text.find([' ', ':']).unwrap_or(text.len()));
    let cmdlet = ALIASES.iter().find(|(_, aliases)| aliases.contains(&name));
    format!("{}{rest}", cmdlet.map_or(name, |(cmdlet, _)| cmdlet))
}
