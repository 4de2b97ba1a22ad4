//! Letting a turn end after a Stop hook has kept it going too many times in a row.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use hookproof_engine::{Decision, Environment, STOP_CAP_VARIABLE};
use serde_json::json;

use super::WrapOptions;
use super::repair::Repaired;
use crate::journal::Note;
use crate::payload::Fields;
use crate::store::open_private;
use crate::{Reply, state_dir};

const DEFAULT_MAX_BLOCKS: u32 = 5;

pub(super) fn bound(
    repaired: Repaired,
    name: &str,
    options: &WrapOptions,
    fields: &Fields,
    environment: &Environment,
) -> Repaired {
    let Some(folder) = state_dir(environment).map(|folder| folder.join("stops")) else { return repaired };
    // A counter lives for one turn, so the hash need not be the same in the next release.
    let mut hasher = DefaultHasher::new();
    (name, &options.command, ["hook_event_name", "session_id", "agent_id"].map(|field| fields.raw(field)))
        .hash(&mut hasher);
    let counter = folder.join(format!("{:016x}", hasher.finish()));
    // A user who has raised Claude Code's own cap wants a loop that long.
    let raised = environment.var(STOP_CAP_VARIABLE).and_then(|cap| cap.parse().ok()).filter(|cap| *cap > 0);
    let most = options.max_blocks.or(raised).unwrap_or(DEFAULT_MAX_BLOCKS);
    let is_new_turn = fields.raw("stop_hook_active") == Some("false");
    let blocks = (repaired.decision == Decision::Block).then(|| count(&counter, is_new_turn));
    // Where nothing can be counted, Claude Code's own cap is what is left.
    let has_looped = match blocks {
        Some(Ok(blocks)) if blocks > u64::from(most) => true,
        Some(_) => return repaired,
        None => false,
    };
    let _ = std::fs::remove_file(&counter);
    if !has_looped {
        return repaired;
    }
    sweep(&folder, environment);
    let message =
        format!("hookproof let the turn end: the Stop hook {name:?} had kept it going {most} times in a row.");
    Repaired {
        reply: Reply::json(&json!({"systemMessage": message})),
        decision: Decision::None,
        note: Some(Note::LoopBounded),
    }
}

/// Adds one to the count, which is the file's length, and returns it.
fn count(counter: &Path, is_new_turn: bool) -> io::Result<u64> {
    if is_new_turn {
        let _ = std::fs::remove_file(counter);
    }
    let mut file = open_private(counter)?;
    file.write_all(b".")?;
    Ok(file.metadata()?.len())
}

/// Removes the counters that interrupted turns have left behind.
fn sweep(folder: &Path, environment: &Environment) {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|file| file.modified()).map(|time| environment.now.duration_since(time));
        if matches!(age, Ok(Ok(age)) if age > DAY) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
