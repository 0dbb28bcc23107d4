//! Writes a table: atomically as one file, a file of text or a folder of parts, or as a stream to standard output.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, FieldRef, IntervalUnit, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::ipc::writer::{FileWriter, StreamWriter};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use super::checksum::{self, Hashing};
use super::part::{ARROW_EXTENSIONS, Container, PARQUET_EXTENSIONS};
use super::schema::KIND_KEY;
use super::text_file::{Syntax, TextWriter};
use super::widen::with_schema;
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::atomic::Draft;
use crate::io::storage::markers::{SUCCESS, SUCCESS_TEXT, SUMMARY, UPLOADING, is_finished_folder};
use crate::io::storage::overwrite::check_replaceable;
use crate::io::storage::{extension, store};

const ROW_GROUP_ROWS: usize = 32_768;
const ROW_GROUP_BYTES: usize = 32 << 20;
const PART_BYTES: usize = 256 << 20;

/// A folder with one of these extensions would pass for a file.
const OTHER_FILES: [&str; 34] = [
    "txt", "text", "md", "html", "htm", "xml", "yaml", "yml", "pdf", "docx", "xlsx", "xls", "ods", "conll", "conllu",
    "iob", "bio", "spacy", "orc", "avro", "db", "sqlite", "duckdb", "pkl", "pickle", "zip", "tar", "tgz", "gz", "gzip",
    "zst", "zstd", "bz2", "xz",
];

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Folder,
    File(Container),
    Text(Syntax),
}

fn form_of(output: &Path) -> Form {
    match extension(output).as_str() {
        known if PARQUET_EXTENSIONS.contains(&known) => Form::File(Container::Parquet),
        "arrows" => Form::File(Container::ArrowStream),
        known if ARROW_EXTENSIONS.contains(&known) => Form::File(Container::ArrowFile),
        _ if store::is_standard(output) => Form::File(Container::ArrowStream),
        _ => Syntax::of(output).map_or(Form::Folder, Form::Text),
    }
}

pub fn is_single_file(output: &Path) -> bool {
    form_of(output) != Form::Folder
}

/// Whether the name is that of a Parquet or Arrow file, or `-`.
pub fn is_binary_file(output: &Path) -> bool {
    matches!(form_of(output), Form::File(_))
}

/// Refuses the name of a file in a format that is not written.
pub fn is_folder(output: &Path) -> Result<bool> {
    let extension = extension(output);
    if is_single_file(output) || !OTHER_FILES.contains(&extension.as_str()) {
        return Ok(!is_single_file(output));
    }
    let remedy =
        "end the name in .parquet, .arrow, .jsonl, .csv or .tsv (text may add .gz or .zst), or in nothing for a folder";
    Err(Error::invalid(output.display(), format!("a table is not written as .{extension}"), remedy))
}

/// Checked beforehand, because the Parquet writer panics on some unsupported types and never names the column.
fn fits_parquet(data_type: &DataType) -> bool {
    match data_type {
        DataType::Union(..) | DataType::Interval(IntervalUnit::MonthDayNano) => false,
        DataType::Struct(fields) => !fields.is_empty() && fields.iter().all(|field| fits_parquet(field.data_type())),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => fits_parquet(item.data_type()),
        DataType::Dictionary(_, values) => fits_parquet(values),
        _ => true,
    }
}

pub fn check_fits_parquet(schema: &Schema, output: &Path) -> Result<()> {
    let Some(field) = schema.fields().iter().find(|field| !fits_parquet(field.data_type())) else { return Ok(()) };
    let problem = format!("Parquet cannot hold column `{}`, which is {}", field.name(), field.data_type());
    Err(Error::invalid(output.display(), problem, "leave it out, as with --keep-columns, or write an .arrow file"))
}

/// Whether a `TableWriter` gives this name to a file of its folder.
pub fn is_table_file(name: &str) -> bool {
    let number = name.strip_prefix("part-").and_then(|rest| rest.strip_suffix(".parquet"));
    number.is_some_and(|number| number.len() == 6 && number.parse::<u32>().is_ok())
        || [SUCCESS, SUMMARY, UPLOADING, super::shards::SPEC_FILE].contains(&name)
}

fn parquet_cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}

pub fn arrow_cause(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, cause) => cause,
        other => io::Error::other(other),
    }
}

/// Writes Parquet with the settings that all our tables share, and limits the memory that a row group takes.
pub struct ParquetWriter<W: Write + Send>(ArrowWriter<Hashing<W>>);

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(into: W, schema: &SchemaRef) -> io::Result<Self> {
        // Also stores the metadata as plain Parquet keys, for readers that do not decode the embedded Arrow schema.
        let mut metadata: Vec<_> =
            schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone())).collect();
        metadata.sort_by(|a, b| a.key.cmp(&b.key));
        let properties = WriterProperties::builder()
            .set_created_by(checksum::WRITER.to_owned())
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_key_value_metadata(Some(metadata));
        ArrowWriter::try_new(Hashing::new(into), schema.clone(), Some(properties.build()))
            .map(Self)
            .map_err(parquet_cause)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        self.0.write(batch).map_err(parquet_cause)?;
        if self.0.in_progress_rows() >= ROW_GROUP_ROWS || self.0.memory_size() >= ROW_GROUP_BYTES {
            self.0.flush().map_err(parquet_cause)?;
        }
        Ok(())
    }

    pub fn bytes_written(&self) -> usize {
        self.0.bytes_written()
    }

    pub fn note(&mut self, key: &str, value: String) {
        self.0.append_key_value_metadata(KeyValue::new(key.to_owned(), value));
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.0.flush().map_err(parquet_cause)?;
        self.0.sync()?;
        self.note(checksum::KEY, self.0.inner().checksum());
        Ok(self.0.into_inner().map_err(parquet_cause)?.inner)
    }
}

enum Encoder {
    Parquet(Box<ParquetWriter<File>>),
    ArrowFile(Box<FileWriter<BufWriter<File>>>),
    ArrowStream(Box<StreamWriter<BufWriter<Box<dyn Write + Send>>>>),
    Text(Box<TextWriter>),
}

/// Replaces dictionary types with their value types. An Arrow file allows one dictionary per column, but each batch
/// has its own.
fn without_dictionaries(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Dictionary(_, values) => (**values).clone(),
        DataType::List(item) => DataType::List(without_dictionaries(item)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(without_dictionaries).collect()),
        other => other.clone(),
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}

impl Encoder {
    fn stream(into: impl Write + Send + 'static, schema: &Schema) -> io::Result<Self> {
        let into: Box<dyn Write + Send> = Box::new(into);
        Ok(Self::ArrowStream(StreamWriter::try_new_buffered(into, schema).map_err(arrow_cause)?.into()))
    }

    fn new(file: File, container: Container, schema: &SchemaRef) -> io::Result<Self> {
        match container {
            Container::Parquet => Ok(Self::Parquet(ParquetWriter::new(file, schema)?.into())),
            Container::ArrowStream => Self::stream(file, schema),
            Container::ArrowFile => {
                let fields: Vec<_> = schema.fields().iter().map(without_dictionaries).collect();
                let schema = Schema::new_with_metadata(fields, schema.metadata().clone());
                Ok(Self::ArrowFile(FileWriter::try_new_buffered(file, &schema).map_err(arrow_cause)?.into()))
            }
        }
    }

    fn write(&mut self, batch: &RecordBatch, output: &Path) -> Result<()> {
        let written = match self {
            Self::Text(writer) => return writer.write(batch),
            Self::Parquet(writer) => writer.write(batch),
            Self::ArrowStream(writer) => writer.write(batch).and_then(|()| writer.flush()).map_err(arrow_cause),
            Self::ArrowFile(writer) => {
                let decoded = with_schema(batch, writer.schema()).map_err(|fault| fault.at(output.display()))?;
                writer.write(&decoded).map_err(arrow_cause)
            }
        };
        written.at(output)
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Text(writer) => writer.finish(),
            Self::Parquet(writer) => writer.finish().map(drop),
            Self::ArrowFile(writer) => writer.into_inner().map_err(arrow_cause)?.flush(),
            Self::ArrowStream(writer) => writer.into_inner().map_err(arrow_cause)?.flush(),
        }
    }
}

pub struct TableWriter {
    output: PathBuf,
    schema: SchemaRef,
    /// The current part's encoder and its file, which is `None` for standard output.
    part: Option<(Encoder, Option<File>)>,
    parts: usize,
    /// `None` for standard output.
    draft: Option<Draft>,
}

impl TableWriter {
    /// An earlier table of ours at `output` is replaced when this one is finished.
    pub fn create(output: &Path, schema: SchemaRef, context: &Context) -> Result<Self> {
        let refuse = |problem, remedy| Err(Error::invalid(output.display(), problem, remedy));
        let is_standard = store::is_standard(output);
        if is_standard && io::stdout().is_terminal() {
            return refuse("an Arrow stream is not for a terminal", "pipe it to another command, or name a file");
        }
        if matches!(form_of(output), Form::Folder | Form::File(Container::Parquet)) {
            check_fits_parquet(&schema, output)?;
        }
        // Read back from text, samples would be taken for entity sets, and lose the order of their mentions.
        if matches!(form_of(output), Form::Text(_)) && schema.metadata().get(KIND_KEY).is_some_and(|it| it == "samples")
        {
            return refuse("samples are not written as text", "end the name in .parquet; `sql` prints such a table");
        }
        if is_folder(output)? {
            let ours = is_finished_folder(output, context)? || store::exists(&output.join(UPLOADING), context)?;
            check_replaceable(output, |name| ours && is_table_file(name), context)?;
        } else if (output.is_dir() && !is_standard) || output.to_string_lossy().ends_with(is_separator) {
            return refuse("this is a folder, but the output is one file", "give -o another name");
        }
        let draft = (!is_standard).then(|| Draft::new(output, context)).transpose()?;
        if let Some(draft) = draft.as_ref().filter(|_| !is_single_file(output)) {
            fs::create_dir(draft.path()).at(output)?;
        }
        Ok(Self { output: output.to_owned(), schema, part: None, parts: 0, draft })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let part = self.part.take().map_or_else(|| self.open_part(), Ok)?;
        let (encoder, _) = self.part.insert(part);
        encoder.write(batch, &self.output)?;
        let is_full = matches!(encoder, Encoder::Parquet(writer) if writer.bytes_written() >= PART_BYTES);
        if is_full && !is_single_file(&self.output) { self.close_part() } else { Ok(()) }
    }

    /// Adds a file beside the parts of a folder.
    pub fn attach(&self, name: &str, content: &str) -> Result<()> {
        self.draft.iter().try_for_each(|draft| fs::write(draft.path().join(name), content)).at(&self.output)
    }

    pub fn finish(mut self) -> Result<()> {
        // A table with no rows still has its columns.
        if self.parts == 0 {
            self.part = Some(self.open_part()?);
        }
        self.close_part()?;
        if !is_single_file(&self.output) {
            // Without the count, the loss of the last parts would leave no gap to notice.
            self.attach(SUMMARY, &format!("{:#}\n", serde_json::json!({"parts": self.parts})))?;
            self.attach(SUCCESS, SUCCESS_TEXT)?;
        }
        self.draft.map_or(Ok(()), Draft::publish)
    }

    fn open_part(&mut self) -> Result<(Encoder, Option<File>)> {
        let name = format!("part-{:06}.parquet", self.parts);
        self.parts += 1;
        let Self { output, schema, .. } = &*self;
        let Some(draft) = &self.draft else { return Ok((Encoder::stream(io::stdout(), schema).at(output)?, None)) };
        let form = form_of(output);
        let file =
            File::create(if form == Form::Folder { draft.path().join(name) } else { draft.path() }).at(output)?;
        let into = file.try_clone().at(output)?;
        let encoder = match form {
            Form::Folder => Encoder::new(into, Container::Parquet, schema).at(output)?,
            Form::File(container) => Encoder::new(into, container, schema).at(output)?,
            Form::Text(syntax) => Encoder::Text(TextWriter::new(into, output, syntax, schema)?.into()),
        };
        Ok((encoder, Some(file)))
    }

    fn close_part(&mut self) -> Result<()> {
        let Some((encoder, file)) = self.part.take() else { return Ok(()) };
        encoder.finish().and_then(|()| file.iter().try_for_each(File::sync_all)).at(&self.output)
    }
}
