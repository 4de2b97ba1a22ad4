//! `hookproof.toml`: rules for the gate, test cases, and findings to ignore.

mod append;
mod error;
mod ignore;
mod rule;
mod rules_only;
mod test;

use std::path::{Path, PathBuf};

pub use append::{append_rules, append_tests, append_to_file};
pub use error::{ConfigError, Place};
use hookproof_engine::{Encoding, ReadError, SourceFile, Version};
pub use ignore::Ignore;
pub use rule::{Rule, RuleDecision};
pub use rules_only::Rules;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
pub use test::{Expectation, Test};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use self::error::{Fault, Source};

/// The file's name, in a project's `.claude` folder and in the user's Claude Code folder.
pub const FILE_NAME: &str = "hookproof.toml";
/// The newest `version` of the file that this release reads.
pub const FORMAT_VERSION: u32 = 1;

/// Where a project keeps its file.
pub fn project_file(project: &Path) -> PathBuf {
    project.join(".claude").join(FILE_NAME)
}

/// The settings of hookproof for one project or one user.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "hookproof.toml")]
pub struct Config {
    /// Where it was read from.
    #[serde(skip)]
    pub path: PathBuf,
    /// The version of this file's format; 1 if it is left out.
    pub version: Option<u32>,
    /// The release of Claude Code to check against, such as "2.1.358".
    pub claude_version: Option<String>,
    /// In the user's file only: folders whose projects' `when` commands the user's gate may run.
    pub trusted_projects: Vec<String>,
    /// What `hookproof gate` refuses.
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    /// The cases of `hookproof test`.
    #[serde(rename = "test")]
    pub tests: Vec<Test>,
    /// Findings that `hookproof check` leaves out.
    #[serde(rename = "ignore")]
    pub ignores: Vec<Ignore>,
}

impl Config {
    /// Reads the whole file strictly. A file that is not there is an empty one.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        Self::parse(&read_file(path)?.text, path)
    }

    /// Reads `text` strictly; `path` is what errors name.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        let source = Source::new(text, path);
        let document = DeTable::parse(text).map_err(|error| source.toml_error(&error))?;
        let table = document.get_ref().clone();
        source.check_version(&table)?;
        let mut config =
            Self::deserialize(toml::Deserializer::from(document)).map_err(|error| source.toml_error(&error))?;
        config.path = path.to_owned();
        if let (Some(version), Some(value)) = (&config.claude_version, table.get("claude-version"))
            && version.parse::<Version>().is_err()
        {
            return Err(source.error(value.span(), "`claude-version` must name a release, such as \"2.1.358\""));
        }
        source.finish(&mut config.rules, &table)?;
        source.finish(&mut config.tests, &table)?;
        source.finish(&mut config.ignores, &table)?;
        Ok(config)
    }
}

/// The file as it is saved. One that is not there is empty.
fn read_file(path: &Path) -> Result<SourceFile, ConfigError> {
    const LIMIT: u64 = 4 << 20;
    let error = |message: String| Err(ConfigError { path: path.to_owned(), place: None, message });
    match SourceFile::read(path, LIMIT) {
        // A pattern with a lost character would match nothing, and nobody would know.
        Ok(file) if file.encoding == Encoding::Lossy => error("it is not UTF-8 text; save it as UTF-8".to_owned()),
        Ok(file) => Ok(file),
        Err(ReadError::Missing) if path.is_symlink() => error("it is a link to a file that does not exist".to_owned()),
        Err(ReadError::Missing) => Ok(SourceFile::new(path, "")),
        Err(cause) => error(cause.to_string()),
    }
}

/// One `[[table]]` of the file.
trait Entry: Sized {
    /// The name in its header.
    const HEADER: &'static str;

    fn set_place(&mut self, place: Place);

    /// Checks what the types cannot, given the entries before this one.
    fn validate(&self, earlier: &[Self]) -> Result<(), Fault>;
}

impl Source {
    fn check_version(&self, table: &DeTable) -> Result<(), ConfigError> {
        let Some(value) = table.get("version") else { return Ok(()) };
        match self.deserialize::<u32>(value)? {
            1..=FORMAT_VERSION => Ok(()),
            other => Err(self.error(
                value.span(),
                format!("this hookproof reads version {FORMAT_VERSION} of the file, not {other}; upgrade hookproof"),
            )),
        }
    }

    fn deserialize<T: DeserializeOwned>(&self, value: &Spanned<DeValue>) -> Result<T, ConfigError> {
        T::deserialize(toml::de::ValueDeserializer::from(value.clone())).map_err(|error| self.toml_error(&error))
    }

    /// Gives each entry its place, and validates it.
    fn finish<T: Entry>(&self, entries: &mut [T], table: &DeTable) -> Result<(), ConfigError> {
        let written = table.get(T::HEADER).and_then(|array| array.get_ref().as_array());
        for (index, written) in written.into_iter().flatten().enumerate() {
            entries[index].set_place(self.place(written.span()));
            if let Err(Fault { key, message }) = entries[index].validate(&entries[..index]) {
                return Err(self.error(written.get_ref().get(key).unwrap_or(written).span(), message));
            }
        }
        Ok(())
    }
}
