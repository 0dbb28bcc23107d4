//! Reads a pipe as its lines come, in bounded memory.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};

use super::store;
use crate::base::context::Context;
use crate::base::error::{AtPath, Result};

const BLOCK_BYTES: usize = 64 << 10;
/// As much as is read ahead, and so taken at once from a fast writer.
const QUEUED_BLOCKS: usize = 16;
const TICK: Duration = Duration::from_millis(50);

pub struct LivePipe {
    path: PathBuf,
    blocks: Receiver<io::Result<Vec<u8>>>,
    /// Read and not yet taken.
    pending: Vec<u8>,
    /// Where the last whole line in `pending` ends.
    lines_end: usize,
    pub has_ended: bool,
    context: Context,
}

impl LivePipe {
    /// Its thread is never joined, since nothing can stop a read that waits.
    pub fn open(path: &Path, context: &Context) -> Result<Self> {
        let mut stream = store::pipe_reader(path)?;
        let (sender, blocks) = bounded(QUEUED_BLOCKS);
        std::thread::spawn(move || {
            let mut buffer = vec![0; BLOCK_BYTES];
            loop {
                let block = match stream.read(&mut buffer) {
                    Ok(0) => return,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    count => count.map(|count| buffer[..count].to_vec()),
                };
                if sender.send(block).is_err() {
                    return;
                }
            }
        });
        let (path, context) = (path.to_owned(), context.clone());
        Ok(Self { path, blocks, pending: Vec::new(), lines_end: 0, has_ended: false, context })
    }

    fn next_block(&mut self) -> Result<Vec<u8>> {
        loop {
            self.context.cancellation.check()?;
            match self.blocks.recv_timeout(TICK) {
                Ok(block) => return block.at(&self.path),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    self.has_ended = true;
                    return Ok(Vec::new());
                }
            }
        }
    }

    fn is_line_too_long(&self) -> bool {
        (self.pending.len() - self.lines_end) as u64 > self.context.limits.line_bytes
    }

    fn keep(&mut self, block: &[u8]) {
        if let Some(last) = memchr::memrchr(b'\n', block) {
            self.lines_end = self.pending.len() + last + 1;
        }
        self.pending.extend(block);
    }

    /// Waits for it, and leaves it to be taken. `None` if it is too long, or there is no line end.
    pub fn first_line(&mut self) -> Result<Option<&[u8]>> {
        while self.lines_end == 0 && !self.has_ended && !self.is_line_too_long() {
            let block = self.next_block()?;
            self.keep(&block);
        }
        Ok(memchr::memchr(b'\n', &self.pending).map(|end| &self.pending[..=end]))
    }

    /// Waits for a line, and takes all that have come. Of one that is too long, only enough is kept to show that.
    pub fn take_lines(&mut self) -> Result<Vec<u8>> {
        let mut waiting = self.blocks.len();
        while !self.has_ended && (self.lines_end == 0 || waiting > 0) {
            waiting = waiting.saturating_sub(1);
            let block = self.next_block()?;
            let skipped =
                if self.is_line_too_long() { memchr::memchr(b'\n', &block).unwrap_or(block.len()) } else { 0 };
            self.keep(&block[skipped..]);
        }
        let end = if self.has_ended { self.pending.len() } else { self.lines_end };
        self.lines_end = 0;
        let rest = self.pending.split_off(end);
        Ok(std::mem::replace(&mut self.pending, rest))
    }

    /// For a pipe that must be read whole after all. No line may have been taken.
    pub fn read_whole(mut self) -> Result<()> {
        let (path, context) = (self.path.clone(), self.context.clone());
        store::spool_pipe(&path, &context, |write| {
            write(&self.pending)?;
            while !self.has_ended {
                write(&self.next_block()?)?;
            }
            Ok(())
        })
    }
}
