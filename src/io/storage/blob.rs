//! Random access to bytes on disk, in S3 or in memory, for any number of concurrent readers.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use crate::base::error::{AtPath, Result};

pub trait ReadAt: Send + Sync {
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<usize>;
}

impl ReadAt for Mutex<File> {
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<usize> {
        let mut file = self.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read(into)
    }
}

impl ReadAt for Vec<u8> {
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<usize> {
        self.get(offset as usize..).unwrap_or_default().read(into)
    }
}

/// Clones share the bytes, but each has its own read position.
#[derive(Clone)]
pub struct Blob {
    bytes: Arc<dyn ReadAt>,
    pub size: u64,
    position: u64,
}

impl std::fmt::Debug for Blob {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} bytes", self.size)
    }
}

/// How error messages refer to a temporary file.
pub fn temporary_place() -> PathBuf {
    format!("a temporary file in {} (TMPDIR moves it)", std::env::temp_dir().display()).into()
}

/// An unnamed file, so that even a killed process leaves nothing behind.
pub fn temporary_file() -> Result<File> {
    tempfile::tempfile().at(&temporary_place())
}

impl Blob {
    pub fn new(bytes: Arc<dyn ReadAt>, size: u64) -> Self {
        Self { bytes, size, position: 0 }
    }

    pub fn of_file(file: File) -> io::Result<Self> {
        Self::of_shared_file(Arc::new(Mutex::new(file)))
    }

    pub fn of_shared_file(file: Arc<Mutex<File>>) -> io::Result<Self> {
        let size = file.lock().unwrap_or_else(PoisonError::into_inner).metadata()?.len();
        Ok(Self::new(file, size))
    }

    pub fn starting_at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }

    /// Returns fewer than `length` bytes only at the end of the file.
    pub fn bytes_at(&self, start: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length.min(self.size.saturating_sub(start)) as usize];
        self.starting_at(start).read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

/// One temporary file for any number of blobs, which would otherwise take a file handle each.
#[derive(Default)]
pub struct Shelf(Mutex<Option<Arc<Mutex<File>>>>);

struct Shelved {
    file: Arc<Mutex<File>>,
    start: u64,
}

impl ReadAt for Shelved {
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(self.start + offset, into)
    }
}

impl Shelf {
    pub fn put(&self, bytes: &[u8]) -> Result<Blob> {
        let file = match &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(file) => file.clone(),
            none => none.insert(Arc::new(Mutex::new(temporary_file()?))).clone(),
        };
        let append =
            |file: &mut File| file.seek(SeekFrom::End(0)).and_then(|start| file.write_all(bytes).map(|()| start));
        let start = append(&mut file.lock().unwrap_or_else(PoisonError::into_inner)).at(&temporary_place())?;
        Ok(Blob::new(Arc::new(Shelved { file, start }), bytes.len() as u64))
    }
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        let size = bytes.len() as u64;
        Self::new(Arc::new(bytes), size)
    }
}

impl Read for Blob {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let wanted = self.size.saturating_sub(self.position).min(into.len() as u64) as usize;
        let count = if wanted == 0 { 0 } else { self.bytes.read_at(self.position, &mut into[..wanted])? };
        if count == 0 && wanted > 0 {
            return Err(io::Error::other("the file shrank while it was read; run again once it is whole"));
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Blob {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(by) => self.size.checked_add_signed(by),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
