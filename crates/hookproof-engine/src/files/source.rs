//! A text file in memory, and a stretch of it.

use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fmt, fs};

/// A decoded text file.
#[derive(Debug)]
pub struct SourceFile {
    /// Where it is. Text given on the command line has a name in its place.
    pub path: PathBuf,
    /// Its text, without any byte-order mark.
    pub text: String,
    /// How it was saved, so that an edit can save it the same way.
    pub encoding: Encoding,
    line_starts: OnceLock<Vec<usize>>,
}

/// How a text file was saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// UTF-8.
    Utf8,
    /// UTF-8 after a byte-order mark.
    Utf8Bom,
    /// Little-endian UTF-16 after a byte-order mark.
    Utf16Le,
    /// Big-endian UTF-16 after a byte-order mark.
    Utf16Be,
    /// Some bytes were not text and became U+FFFD, so saving [`SourceFile::text`] would lose them.
    Lossy,
}

/// Why a file's text could not be had.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// Nothing is there.
    #[error("it does not exist")]
    Missing,
    /// It is a folder, a FIFO or a device.
    #[error("it is not a regular file")]
    NotAFile,
    /// It is past the limit, which is given in bytes.
    #[error("it is larger than the limit of {} KiB", .0 / 1024)]
    TooLarge(u64),
    /// The system refused.
    #[error("it cannot be read: {0}")]
    Io(io::Error),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            _ => Self::Io(error),
        }
    }
}

impl SourceFile {
    /// Text that is already in memory.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), encoding: Encoding::Utf8, line_starts: OnceLock::new() }
    }

    /// Reads a regular file of at most `limit` bytes. A FIFO or a device is never opened, since that could hang.
    pub fn read(path: &Path, limit: u64) -> Result<Self, ReadError> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(ReadError::NotAFile);
        }
        if metadata.len() > limit {
            return Err(ReadError::TooLarge(limit));
        }
        let mut bytes = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or_default() + 1);
        // The size of a file under /proc says nothing about its length.
        fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
        Ok(Self::decode(path, &bytes))
    }

    /// Decodes UTF-8, or what a byte-order mark announces.
    pub fn decode(path: impl Into<PathBuf>, bytes: &[u8]) -> Self {
        let (text, used, lossy) = encoding_rs::UTF_8.decode(bytes);
        let encoding = match () {
            () if lossy => Encoding::Lossy,
            () if used == encoding_rs::UTF_16LE => Encoding::Utf16Le,
            () if used == encoding_rs::UTF_16BE => Encoding::Utf16Be,
            () if text.len() < bytes.len() => Encoding::Utf8Bom,
            () => Encoding::Utf8,
        };
        Self { encoding, ..Self::new(path, text) }
    }

    /// The line and column, both from 1, of a byte offset. Columns count characters.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let offset = self.text.floor_char_boundary(offset);
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= offset);
        (line, self.text[starts[line - 1]..offset].chars().count() + 1)
    }

    /// The bytes of a line, counted from 1, with its line end.
    pub fn line_span(&self, line: usize) -> Range<usize> {
        let start_of = |index: usize| self.line_starts().get(index).copied().unwrap_or(self.text.len());
        start_of(line.saturating_sub(1))..start_of(line)
    }

    fn line_starts(&self) -> &[usize] {
        let after_newlines = || self.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| std::iter::once(0).chain(after_newlines()).collect())
    }
}

/// What copying from a chat or a web page has left where a parser gave up, at `offset`, as a clause.
pub fn paste_damage(file: &SourceFile, offset: usize) -> Option<String> {
    let line = &file.text[file.line_span(file.position(offset).0)];
    let at_fault = file.text.get(offset..)?.chars().next()?;
    match at_fault {
        _ if line.trim_start().starts_with("```") => Some("a Markdown code fence must be taken out".to_owned()),
        '“' | '”' | '‘' | '’' => Some("a curly quote must be a straight one".to_owned()),
        '\u{a0}' | '\u{2000}'..='\u{200d}' | '\u{202f}' | '\u{3000}' | '\u{feff}' => {
            Some(format!("the invisible character U+{:04X} must be a plain space", u32::from(at_fault)))
        }
        _ => None,
    }
}

/// The part of a JSON file that `T` describes, or `None` if the file is missing or not like that.
pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    const LIMIT: u64 = 64 << 20;
    serde_json::from_str(&SourceFile::read(path, LIMIT).ok()?.text).ok()
}

/// A stretch of a file.
#[derive(Clone)]
pub struct Location {
    /// The file.
    pub file: Arc<SourceFile>,
    /// Byte offsets into its text.
    pub span: Range<usize>,
}

impl Location {
    /// The start of a file whose text is not at hand.
    pub fn start_of(path: impl Into<PathBuf>) -> Self {
        Self { file: Arc::new(SourceFile::new(path, "")), span: 0..0 }
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// The line on which it starts, from 1.
    pub fn line(&self) -> usize {
        self.file.position(self.span.start).0
    }

    /// The column at which it starts, from 1.
    pub fn column(&self) -> usize {
        self.file.position(self.span.start).1
    }

    /// The text there.
    pub fn text(&self) -> &str {
        self.file.text.get(self.span.clone()).unwrap_or_default()
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path().display(), self.line(), self.column())
    }
}
