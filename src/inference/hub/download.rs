//! Downloads a file, and goes on where it was after a failure that may pass.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use ureq::http::StatusCode;

use super::request::{self, Failure, Reply};
use crate::base::context::Context;
use crate::base::error::{AtPath, Result};

/// A mirror may fetch a whole file before it answers.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(600);
const HURRIED_RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
/// After each attempt in a row that brought nothing new, as in `huggingface_hub`.
const PAUSE_SECONDS: [u64; 5] = [1, 2, 4, 8, 8];
/// The Hub's rate limits are for five minutes.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

pub struct Download<'a> {
    pub url: String,
    /// The one that the file must be of. The first reply to name one sets it.
    pub commit: Option<String>,
    /// Whether we can do without the file, and so try only once.
    pub is_hurried: bool,
    /// Said once the file turns out to exist.
    pub announcement: String,
    /// Names `output` in errors.
    pub path: &'a Path,
    pub output: &'a mut File,
    pub context: &'a Context,
}

impl Download<'_> {
    /// The outer error is this machine's, and the inner one the network's.
    fn attempt(&mut self) -> Result<Result<(), Failure>> {
        let Context { progress, cancellation, .. } = self.context;
        let mut received = self.output.stream_position().at(self.path)?;
        let patience = if self.is_hurried { HURRIED_RESPONSE_TIMEOUT } else { RESPONSE_TIMEOUT };
        let Reply { response, commit } = match request::get(&self.url, received, patience) {
            Ok(reply) => reply,
            Err(failure) => return Ok(Err(failure)),
        };
        if commit.is_some_and(|commit| *self.commit.get_or_insert(commit.clone()) != commit) {
            return Ok(Err(Failure::Moved));
        }
        if received == 0 {
            progress.note(&self.announcement);
        } else if response.status() != StatusCode::PARTIAL_CONTENT {
            self.output.rewind().and_then(|()| self.output.set_len(0)).at(self.path)?;
            received = 0;
        }
        let size = response.body().content_length().map(|rest| (received + rest) / 1000);
        progress.begin("download", "kB", received / 1000, size);
        let mut body = response.into_body().into_reader();
        let mut buffer = vec![0; 1 << 18];
        loop {
            cancellation.check()?;
            let count = match body.read(&mut buffer) {
                Ok(0) => return Ok(Ok(())),
                Ok(count) => count,
                Err(error) => return Ok(Err(Failure::Network(error.into()))),
            };
            self.output.write_all(&buffer[..count]).at(self.path)?;
            progress.advance((received + count as u64) / 1000 - received / 1000);
            received += count as u64;
        }
    }

    fn pause(&self, length: Duration) -> Result<()> {
        self.context.progress.note(&format!("Hugging Face is busy or out of reach; waiting {} s", length.as_secs()));
        let start = Instant::now();
        while start.elapsed() < length {
            self.context.cancellation.check()?;
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    pub fn run(&mut self) -> Result<Result<(), Failure>> {
        let mut furthest = 0;
        let mut pauses = PAUSE_SECONDS.iter();
        loop {
            let failure = match self.attempt()? {
                Err(failure) if failure.may_pass() && !self.is_hurried => failure,
                outcome => return Ok(outcome),
            };
            let received = self.output.stream_position().at(self.path)?;
            if received > furthest {
                furthest = received;
                pauses = PAUSE_SECONDS.iter();
            }
            let pause = pauses.next().map(|&seconds| match failure {
                // The Hub rounds down.
                Failure::Refusal { wait: Some(wait), .. } => wait + Duration::from_secs(1),
                _ => Duration::from_secs(seconds),
            });
            match pause.filter(|&pause| pause <= LONGEST_PAUSE) {
                Some(pause) => self.pause(pause)?,
                None => return Ok(Err(failure)),
            }
        }
    }
}
