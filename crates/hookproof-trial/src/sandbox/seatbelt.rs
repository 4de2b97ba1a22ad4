//! A cell on macOS.

use std::ffi::OsString;
use std::fmt::Write;
use std::io;
use std::path::Path;

use super::inside::{Network, Stage};
use super::plan::Plan;

/// Later rules override earlier ones. Mach services are how a process speaks aloud, drives other programs and reads
/// the keychain, so only those that look up users are left.
const PROFILE: &str = r#"(version 1)
(allow default)
(deny network* file-write* appleevent-send mach-lookup signal)
(allow signal (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership" "com.apple.bsd.dirhelper"))
(allow file-write* (subpath (param "SCRATCH")) (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))
(allow network-bind network-inbound network-outbound (subpath (param "SCRATCH")))
"#;

const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// The command line of a cell that can write only to `scratch`.
pub(super) fn words(plan: &Plan, network: Network, scratch: &Path) -> io::Result<Vec<OsString>> {
    let mut profile = PROFILE.to_owned() + if network == Network::Loopback { LOOPBACK } else { "" };
    let mut words = vec!["/usr/bin/sandbox-exec".into()];
    // Paths go in as parameters, so that none is ever read as part of the profile.
    let mut define = |name: &str, path: &Path| {
        let mut definition = OsString::from(format!("{name}="));
        definition.push(path);
        words.extend(["-D".into(), definition]);
    };
    define("SCRATCH", scratch);
    for (index, secret) in plan.hidden.iter().enumerate() {
        define(&format!("HIDDEN{index}"), secret);
        let _ = writeln!(profile, "(deny file-read-data (subpath (param \"HIDDEN{index}\")))");
    }
    words.extend(["-p".into(), profile.into()]);
    Ok([words, Stage::Serve { network, watched: Vec::new(), landlock: None }.words()?].concat())
}
