//! Points in time, as the sources write them and as people ask for them.

use std::fmt;
use std::path::Path;
use std::time::SystemTime;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};
use serde::{Serialize, Serializer};

/// Milliseconds since 1970. Half the size of a [`Timestamp`], which counts when a million are kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

/// Text that is neither an age nor a date.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an age or a date; write it like 90m, 12h, 7d, 2027-01-31 or 2027-01-31T09:00")]
pub struct BadTime(String);

impl Time {
    /// Before everything.
    pub const EARLIEST: Self = Self(i64::MIN);

    /// Reads an age such as `7d`, counted back from `now`, or a date, which is local unless it has an offset.
    pub fn from_age_or_date(text: &str, now: Self) -> Result<Self, BadTime> {
        let zone = TimeZone::system();
        let local = || text.parse::<civil::DateTime>().ok()?.to_zoned_datetime(zone.clone()).ok();
        let ago = || now.timestamp().to_zoned_datetime(zone.clone()).checked_sub(text.parse::<Span>().ok()?.abs()).ok();
        let time = text.parse().ok().or_else(|| Some(local().or_else(ago)?.timestamp()));
        time.map(Self::from).ok_or_else(|| BadTime(text.to_owned()))
    }

    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        jiff::fmt::temporal::DateTimeParser::new().parse_timestamp(text).ok().map(Self::from)
    }

    pub(crate) fn modified(path: &Path) -> Option<Self> {
        path.metadata().and_then(|metadata| metadata.modified()).ok().map(Self::from)
    }

    /// This many milliseconds later.
    #[must_use]
    pub fn plus(self, milliseconds: i64) -> Self {
        Self(self.0.saturating_add(milliseconds))
    }

    /// The local date and time, to the second.
    pub fn local(self) -> String {
        self.timestamp().to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    /// How long before `now` it was, in the largest unit that fits.
    pub fn ago(self, now: Self) -> String {
        match now.0.saturating_sub(self.0) / 60_000 {
            ..1 => "just now".to_owned(),
            minutes @ ..120 => format!("{minutes} min ago"),
            minutes @ ..2880 => format!("{} h ago", minutes / 60),
            minutes => format!("{} days ago", minutes / 1440),
        }
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_millisecond())
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Timestamp::try_from(time).unwrap_or_default().into()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
