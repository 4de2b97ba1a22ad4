//! Which program reads which language.

use std::path::Path;

use hookproof_shell::program_name;

use crate::Language;

#[derive(Clone, Copy)]
pub(crate) struct Interpreter {
    /// `None` if there is no front end for it.
    pub language: Option<Language>,
    /// Whether it is `sh` rather than bash.
    pub is_posix: bool,
    /// The options that take a value.
    pub valued: &'static str,
    /// Those among them whose value is the program.
    pub inline: &'static str,
    /// The files in the home folder, one of which it reads first.
    pub profiles: &'static [&'static str],
    /// Whether it starts with `-e`, and with `-o pipefail`.
    pub options: [bool; 2],
}

pub(crate) const SH: Interpreter = Interpreter {
    language: Some(Language::Shell),
    is_posix: true,
    valued: "",
    inline: "",
    profiles: &[],
    options: [false; 2],
};
const BASH: Interpreter = Interpreter { is_posix: false, ..SH };
const PYTHON: Interpreter =
    Interpreter { language: Some(Language::Python), valued: "-c -m -W -X", inline: "-c", ..BASH };
const NODE: Interpreter = Interpreter {
    language: Some(Language::JavaScript),
    valued: "-e --eval -p --print -r --require --import --loader --experimental-loader --env-file --input-type \
        --tsconfig --project -P --cwd --config",
    inline: "-e --eval -p --print",
    ..BASH
};
const TYPESCRIPT: Interpreter = Interpreter { language: Some(Language::TypeScript), ..NODE };
const FOREIGN: Interpreter = Interpreter { language: None, valued: "-e -E -r -I", inline: "-e -E -r", ..BASH };
const POWERSHELL: Interpreter = Interpreter {
    valued: "-ExecutionPolicy -executionpolicy -ep -WindowStyle -Command -command -c -EncodedCommand",
    inline: "-Command -command -c -EncodedCommand",
    ..FOREIGN
};

pub(crate) fn named(program: &str) -> Option<Interpreter> {
    Some(match program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.') {
        "sh" | "dash" | "ash" => SH,
        "bash" | "ksh" => BASH,
        "zsh" => Interpreter { profiles: &[".zshenv"], ..BASH },
        "python" | "pythonw" | "py" | "pypy" => PYTHON,
        "node" | "nodejs" => NODE,
        "bun" | "deno" | "tsx" | "ts-node" | "vite-node" | "jiti" | "esno" | "zx" => TYPESCRIPT,
        "pwsh" | "powershell" => POWERSHELL,
        "ruby" | "php" | "lua" | "fish" | "go" | "rscript" | "elixir" | "swift" | "bb" | "nu" => FOREIGN,
        _ => return None,
    })
}

impl Interpreter {
    /// The same shell, started with these options.
    pub fn with_options<'a>(self, options: impl Iterator<Item = &'a str>) -> Self {
        let is_short = |option: &str| option.starts_with('-') && !option.starts_with("--");
        let options: Vec<_> = options.take_while(|option| option.starts_with('-') || *option == "pipefail").collect();
        let has = |letter, long| {
            options.iter().any(|option| *option == long || (is_short(option) && option.contains(letter)))
        };
        let profiles: &[&str] = match self.language {
            Some(Language::Shell) if has('l', "--login") && self.is_posix => &[".profile"],
            Some(Language::Shell) if has('l', "--login") => &[".bash_profile", ".bash_login", ".profile"],
            Some(Language::Shell) if has('i', "") && !self.is_posix => &[".bashrc"],
            _ => self.profiles,
        };
        Self { profiles, options: [has('e', ""), options.contains(&"pipefail")], ..self }
    }
}

pub(crate) fn of_extension(path: &Path) -> Option<Interpreter> {
    Some(match path.extension()?.to_str()? {
        "sh" | "bash" | "zsh" => BASH,
        "py" => PYTHON,
        "js" | "mjs" | "cjs" => NODE,
        "ts" | "mts" | "cts" => TYPESCRIPT,
        "ps1" | "rb" | "pl" | "php" | "lua" | "fish" | "go" | "bat" | "exe" => FOREIGN,
        _ => return None,
    })
}

/// The interpreter that a first line names.
fn of_shebang(text: &str) -> Option<Interpreter> {
    let line = text.trim_start_matches('\u{feff}').lines().next()?.strip_prefix("#!")?;
    let of_word = |word: &str| match program_name(word).as_str() {
        "uv" | "pipx" => Some(PYTHON),
        name => named(name),
    };
    let options = line.split_whitespace().filter(|word| word.starts_with('-') || *word == "pipefail");
    Some(line.split_whitespace().find_map(of_word).unwrap_or(FOREIGN).with_options(options))
}

/// How a script is read: by the interpreter that it is given to, else by its first line. With neither, a shell runs
/// it as its own kind, though one that is plainly in another language is read as that, to learn what it is for.
pub(crate) fn of_script(path: &Path, text: &str, given: Option<Interpreter>, parent_is_posix: bool) -> Interpreter {
    let by_extension = of_extension(path).filter(|interpreter| interpreter.language != Some(Language::Shell));
    let is_node =
        |interpreter: &Interpreter| matches!(interpreter.language, Some(Language::JavaScript | Language::TypeScript));
    match given.or_else(|| of_shebang(text)) {
        Some(interpreter) if is_node(&interpreter) => by_extension.filter(is_node).unwrap_or(interpreter),
        Some(interpreter) => interpreter,
        None => by_extension.unwrap_or(if parent_is_posix { SH } else { BASH }),
    }
}

/// Whether a wrapper fetches or finds the program that it starts.
pub(crate) fn supplies(wrapper: &str) -> bool {
    matches!(
        wrapper,
        "uv" | "uvx"
            | "npx"
            | "pnpx"
            | "bunx"
            | "npm"
            | "bun"
            | "pnpm"
            | "yarn"
            | "poetry"
            | "pipenv"
            | "pdm"
            | "hatch"
            | "pipx"
            | "pixi"
            | "rye"
            | "conda"
            | "mamba"
            | "micromamba"
            | "bundle"
            | "mise"
            | "devbox"
    )
}
