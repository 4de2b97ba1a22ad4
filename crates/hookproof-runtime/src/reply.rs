//! What a hook hands back to Claude Code.

/// An exit status with the two streams.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reply {
    /// 2 blocks.
    pub status: u8,
    /// For standard output.
    pub stdout: Vec<u8>,
    /// For standard error.
    pub stderr: Vec<u8>,
}

impl Reply {
    /// Blocks, with `reason` on standard error. Every release understands this form.
    pub fn block(reason: &str) -> Self {
        Self { status: 2, stdout: Vec::new(), stderr: format!("{}\n", printable(reason)).into_bytes() }
    }

    pub(crate) fn json(answer: &serde_json::Value) -> Self {
        Self { status: 0, stdout: format!("{answer}\n").into_bytes(), stderr: Vec::new() }
    }
}

/// A reason ends up on a terminal, and may quote a path or a program's output.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), " ")
}
