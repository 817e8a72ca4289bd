//! Bounds the text of one result, which can take a hundred times its size once it is parsed.

use std::cell::Cell;
use std::io::{self, Read};

use super::{Parsed, Sink};

const MAX_RESULT_BYTES: usize = 2 << 20;

/// Runs `parse` on a `text` that fails once too much of it has given no run.
pub(super) fn by_result(
    text: impl Read,
    sink: Sink,
    parse: impl FnOnce(&mut dyn Read, Sink) -> Parsed<()>,
) -> Parsed<()> {
    let since_run = &Cell::new(0);
    parse(&mut Counted { text, since_run }, &mut |run| {
        since_run.set(0);
        sink(run)
    })
}

struct Counted<'a, R> {
    text: R,
    since_run: &'a Cell<usize>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.since_run.get() > MAX_RESULT_BYTES {
            let most = MAX_RESULT_BYTES >> 20;
            return Err(io::Error::other(format!("one result in it is larger than {most} MiB")));
        }
        self.text.read(buffer).inspect(|read| self.since_run.update(|sum| sum + read))
    }
}
