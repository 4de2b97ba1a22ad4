//! Reading a file of any size a line at a time, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::ControlFlow;
use std::path::Path;

/// The longest line that is read. Claude Code's own longest hold an image of a few megabytes.
const LONGEST_LINE: usize = 16 << 20;

/// One line of a file, without its ending.
pub(crate) enum Line<'a> {
    Whole(&'a [u8]),
    /// The last line of a file that does not end in a newline. Its writer may not have finished.
    Unended(&'a [u8]),
    TooLong,
}

/// Calls `visit` for each line, and returns the number of bytes read. Only a line that straddles two reads is copied.
pub(crate) fn each_line(
    path: &Path,
    read_size: usize,
    mut visit: impl FnMut(Line<'_>) -> ControlFlow<()>,
) -> io::Result<u64> {
    let mut reader = BufReader::with_capacity(read_size, File::open(path)?);
    let (mut carried, mut total) = (Vec::new(), 0);
    let carry = |carried: &mut Vec<u8>, part: &[u8]| {
        if carried.len() <= LONGEST_LINE {
            carried.extend_from_slice(part);
        }
    };
    loop {
        let block = reader.fill_buf()?;
        if block.is_empty() {
            break;
        }
        if total == 0 && matches!(block, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "it has been saved as UTF-16, and Claude Code writes UTF-8",
            ));
        }
        let mut start = if total == 0 && block.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        total += block.len() as u64;
        for end in memchr::memchr_iter(b'\n', block) {
            let mut line = &block[start..end];
            if !carried.is_empty() {
                carry(&mut carried, line);
                line = &carried;
            }
            let line = if line.len() > LONGEST_LINE { Line::TooLong } else { Line::Whole(line.trim_ascii()) };
            if visit(line).is_break() {
                return Ok(total);
            }
            carried.clear();
            start = end + 1;
        }
        carry(&mut carried, &block[start..]);
        let length = block.len();
        reader.consume(length);
    }
    if !carried.is_empty() {
        let _ = visit(if carried.len() > LONGEST_LINE { Line::TooLong } else { Line::Unended(carried.trim_ascii()) });
    }
    Ok(total)
}
