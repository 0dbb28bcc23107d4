//! Files, messages and records that are one document each. They are counted when they are opened, and converted on
//! all threads when they are read.

use std::io::BufReader;
use std::ops::Range;
use std::sync::Arc;

use rayon::ThreadPool;

use super::document::{self, Converted, Document, Record, Row, Source, placed, too_large};
use super::find::DocumentFile;
use super::format::Format;
use super::open_input::{OpenInput, RawBatch, batched};
use super::rich;
use super::shares::Shares;
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result, RowError};
use crate::base::parallel::mapped_ahead;
use crate::io::storage::{InputFile, compression};
use crate::io::syntax::options::Charset;
use crate::io::syntax::text;
use crate::io::table::stream::Stream;

const BUFFER_BYTES: usize = 1 << 16;
const DAMAGED_ARCHIVE: &str = "damaged archive";

#[derive(Clone)]
pub struct Converter {
    pub pool: Arc<ThreadPool>,
    pub encoding: Option<Charset>,
    pub context: Context,
}

/// An outage of S3 or an interrupt says nothing about the file, so the run fails instead of recording an error for it.
pub fn as_row_error(error: Error, context: &Context) -> Result<RowError> {
    context.cancellation.check()?;
    if error.is_outage() { Err(error) } else { Ok(RowError::new("unreadable file", error)) }
}

/// All of a file, within the limit on its size. Either error has its place.
pub fn stored_bytes(file: &InputFile, context: &Context) -> Result<Converted<Vec<u8>>> {
    let limits = context.limits;
    let read = || {
        let blob = file.open(context)?;
        // A file that is too large as it is stored is refused unread.
        let most = if limits.check_stored(blob.size).is_ok() { limits.stored_bytes() + 1 } else { 0 };
        Ok((blob.size, compression::stored_head(&blob, &file.path, most, limits)?))
    };
    Ok(match read() {
        Ok((size, bytes)) => match limits.check_stored(size.max(bytes.len() as u64)) {
            Ok(()) => Ok(bytes),
            Err(fault) => Err(placed(too_large(fault), file.path.display())),
        },
        Err(error) => Err(as_row_error(error, context)?),
    })
}

impl Converter {
    fn text(&self, source: &mut Source) -> Result<Converted<Document>> {
        let place = source.file.path.display();
        Ok(match text::read_bytes(&source.file.path, &self.context) {
            Ok(Ok(bytes)) => source.decode(bytes).map(Document::from).map_err(|error| placed(error, place)),
            Ok(Err(fault)) => Err(placed(too_large(fault), place)),
            Err(error) => Err(as_row_error(error, &self.context)?),
        })
    }

    fn file(&self, DocumentFile { file, format }: &DocumentFile) -> Result<Row> {
        let mut source = Source::new(file, self.encoding, &self.context);
        let document = match format {
            Format::Text => self.text(&mut source)?,
            _ => stored_bytes(file, &self.context)?.and_then(|bytes| {
                rich::file(format, bytes, &mut source).map_err(|error| placed(error, file.path.display()))
            }),
        };
        self.context.cancellation.check()?;
        // A job has recorded the file as it was when it was listed.
        file.check_as_listed(&self.context)?;
        Ok(Row { id: Some(file.plain_name().to_owned()), document, notes: source.notes })
    }

    /// If the user named a single text file, it must be readable. Any other that is not becomes a row with an error.
    pub fn files(&self, files: &[DocumentFile]) -> Result<OpenInput> {
        if let [DocumentFile { file, format: Format::Text }] = files
            && file.is_named()
            && let Ok(bytes) = text::read_bytes(&file.path, &self.context)?
        {
            text::decode(&file.path, bytes, self.encoding, &mut Default::default(), &self.context)?;
        }
        let schema = document::schema(files.iter().map(|input| &input.format));
        let (converter, listed, batch_schema) = (self.clone(), Arc::<[DocumentFile]>::from(files), schema.clone());
        let read = move |rows: Range<u64>| {
            let (converter, listed, schema) = (converter.clone(), listed.clone(), batch_schema.clone());
            let rows = mapped_ahead(converter.pool.clone(), rows, move |row| converter.file(&listed[row as usize]));
            Ok(batched(rows, Row::size, move |rows| document::batch(&schema, rows)))
        };
        let input = OpenInput::new(files[0].file.clone(), schema, files.len() as u64, read);
        let sizes = Shares::of_sizes(files.iter().map(|input| input.file.size));
        Ok(OpenInput { sizes: Some(sizes), checks_its_files: true, has_own_columns: true, ..input })
    }

    /// Damage ends them with a record that has its error.
    fn records(&self, DocumentFile { file, format }: &DocumentFile) -> Stream<Record> {
        let context = self.context.clone();
        let opened = file.open(&context).and_then(|blob| compression::stream(&blob, &file.path, context.limits));
        let path = file.path.clone();
        let records: Stream<Record> = match opened {
            Ok(bytes) => {
                let reader = BufReader::with_capacity(BUFFER_BYTES, context.cancellation.watch(bytes));
                Box::new(rich::records(format, Box::new(reader), context.limits).map(move |record| record.at(&path)))
            }
            Err(error) => Box::new(std::iter::once(Err(error))),
        };
        let mut rest = Some(records);
        Box::new(std::iter::from_fn(move || {
            Some(rest.as_mut()?.next()?.or_else(|error| {
                rest = None;
                let bytes = Err(RowError { reason: DAMAGED_ARCHIVE, ..as_row_error(error, &context)? });
                Ok(Record { id: None, date: None, content_type: String::new(), bytes })
            }))
        }))
    }

    fn record(&self, input: &DocumentFile, number: u64, record: Record) -> Result<Row> {
        let mut source = Source::new(&input.file, self.encoding, &self.context);
        let id = record.id.clone();
        let document = match record.bytes {
            Err(error) if error.reason == DAMAGED_ARCHIVE => Err(error),
            _ => rich::record(&input.format, record, &mut source)
                .map_err(|error| placed(error, format_args!("{}#{number}", input.file.path.display()))),
        };
        self.context.cancellation.check()?;
        Ok(Row { id, document, notes: source.notes })
    }

    /// A mailbox or a WARC file.
    pub fn archive(&self, input: &DocumentFile) -> Result<OpenInput> {
        let mut sizes = Shares::of_one_input();
        for record in self.records(input) {
            sizes.add(record?.bytes.map_or(0, |bytes| bytes.len() as u64));
        }
        let schema = document::schema([&input.format]);
        let (converter, archive, batch_schema) = (self.clone(), input.clone(), schema.clone());
        let read = move |rows: Range<u64>| -> Result<Stream<RawBatch>> {
            let (converter, archive, schema) = (converter.clone(), archive.clone(), batch_schema.clone());
            let records = (1..=rows.end).zip(converter.records(&archive)).skip(rows.start as usize);
            let pool = converter.pool.clone();
            let rows = mapped_ahead(pool, records, move |(number, record)| converter.record(&archive, number, record?));
            Ok(batched(rows, Row::size, move |rows| document::batch(&schema, rows)))
        };
        let input = OpenInput::new(input.file.clone(), schema, sizes.rows, read);
        Ok(OpenInput { sizes: Some(sizes), has_own_columns: true, ..input })
    }
}
