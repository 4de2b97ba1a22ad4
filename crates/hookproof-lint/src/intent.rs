//! Whether a hook means to refuse anything.

use hookproof_engine::{Event, Handler, Release};
use hookproof_script::{Facts, Status};

/// What a hook is for.
#[derive(Debug, Clone, Default)]
pub struct Intent {
    /// Whether it means to refuse something. Any other hook is an observer.
    pub is_gate: bool,
}

impl Intent {
    /// Reads a hook's purpose from its facts.
    pub fn of(event: Event, handler: &Handler, facts: &Facts, _release: &Release) -> Self {
        let exits_two = facts.endings.iter().any(|ending| ending.status == Status::Code(2));
        Self { is_gate: event.has_veto() && (exits_two || handler.blocks_on_failure) }
    }
}
