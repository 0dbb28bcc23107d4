//! `extract`'s inputs: files of any supported kind as one stream of rows with one schema.

mod as_table;
mod delimited;
mod document;
mod excerpts;
mod find;
mod format;
mod grouping;
mod json;
mod open_input;
mod plain;
mod readers;
#[cfg_attr(not(feature = "documents"), path = "without_rich.rs")]
mod rich;
mod roles;
mod shares;
mod sheets;
mod sniff;
mod stack;
mod survey;
mod terms;
mod whole;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{Field, Fields};

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::parallel::map_in_order_on;
use crate::base::progress::Tally;
use crate::io::table::columns::string_at;
use crate::io::table::part::Part;
use crate::io::table::schema::describe;
use crate::io::table::stream::{Stream, chained};
use crate::io::table::widen::{only_fills_in, wider_fields};
pub use as_table::open_as_table;
pub use excerpts::{Excerpt, Excerpts};
pub use find::{DocumentFile, ReadOptions, by_extension, find, is_binary_table, is_workbook};
pub use format::Format;
use open_input::OpenInput;
use readers::Readers;
use roles::Roles;
pub use roles::{Columns, DocumentBatch};
use shares::Shares;
pub use sheets::open_sheet;
pub use stack::TEXT_COLUMN;
pub use terms::read_terms;

/// An input, and which of its columns are the text, the id and so on.
struct Assigned {
    input: OpenInput,
    roles: Roles,
}

impl Assigned {
    /// One for each of the input's rows and text columns.
    fn rows(&self) -> u64 {
        self.input.rows * self.roles.texts.len() as u64
    }
}

/// Consecutive rows of one input.
#[derive(Clone)]
pub struct Stretch {
    assigned: Arc<Assigned>,
    /// The position of the input's first row among all.
    first: u64,
    /// Counted within the input.
    rows: Range<u64>,
}

impl Stretch {
    pub fn has_doc_ids(&self) -> bool {
        self.assigned.roles.doc_id.is_some()
    }

    /// Up to `count` rows of the same input.
    pub fn before(&self, count: u64) -> Self {
        Self { rows: self.rows.start.saturating_sub(count)..self.rows.start, ..self.clone() }
    }

    /// Up to `count` rows of the same input.
    pub fn after(&self, count: u64) -> Self {
        Self { rows: self.rows.end..self.assigned.rows().min(self.rows.end + count), ..self.clone() }
    }
}

pub struct Documents {
    /// The input columns that are copied to the output, merged over all inputs.
    pub passed: Arc<[Field]>,
    pub rows: u64,
    /// The number of rows in each file, in the order given to `open`.
    #[cfg_attr(not(feature = "python"), expect(dead_code, reason = "only a cluster hands out files"))]
    pub rows_by_file: Vec<u64>,
    inputs: Vec<Arc<Assigned>>,
    context: Context,
}

impl Documents {
    /// When rows are appended to a table, `fixed` has its pass-through columns, and the inputs must fit them.
    pub fn open(
        files: &[DocumentFile],
        options: &ReadOptions,
        fixed: Option<Vec<Field>>,
        notes: &mut Tally,
        context: &Context,
    ) -> Result<Self> {
        let readers = Readers::new(options, context)?;
        let mut inputs = Vec::new();
        let mut rows_by_file = Vec::new();
        let open = |group: &[DocumentFile]| {
            let mut notes = Tally::default();
            Ok((readers.open(group, &mut notes)?, group.len(), notes))
        };
        let groups = files.chunk_by(|a, b| a.format.is_row_per_file() && b.format.is_row_per_file());
        map_in_order_on(&readers.converter.pool, groups.map(Ok), open, |(input, files, more_notes)| {
            let texts = if input.has_own_columns { 1 } else { options.columns.texts.len().max(1) };
            rows_by_file.extend(std::iter::repeat_n(input.rows * texts as u64 / files as u64, files));
            inputs.push(input);
            notes.add(more_notes);
            Ok(())
        })?;
        // A worker of a cluster may have been given none of the job's tables.
        let has_table = inputs.iter().any(|it| !it.has_own_columns) || files.iter().any(|it| it.format == Format::Xlsx);
        if fixed.is_none() && !has_table {
            files.first().map(|first| options.columns.check_without_tables(&first.file)).transpose()?;
        }
        Ok(Self { rows_by_file, ..Self::of_inputs(inputs, 0, &options.columns, fixed, context)? })
    }

    /// Rows with no id are numbered as if `rows_before` others came first in their file.
    pub fn of_part(part: Part, rows_before: u64, columns: &Columns, context: &Context) -> Result<Self> {
        Self::of_inputs(vec![open_input::of_part(part)], rows_before, columns, None, context)
    }

    /// The same for some lines of a pipe.
    pub fn of_excerpt(
        file: &DocumentFile,
        rows_before: u64,
        options: &ReadOptions,
        notes: &mut Tally,
        context: &Context,
    ) -> Result<Self> {
        let input = Readers::new(options, context)?.open(std::slice::from_ref(file), notes)?;
        if input.has_own_columns {
            options.columns.check_without_tables(&file.file)?;
        }
        Self::of_inputs(vec![input], rows_before, &options.columns, None, context)
    }

    fn of_inputs(
        opened: Vec<OpenInput>,
        rows_before: u64,
        columns: &Columns,
        fixed: Option<Vec<Field>>,
        context: &Context,
    ) -> Result<Self> {
        let mut inputs = Vec::new();
        for input in opened {
            // An empty file has no columns to find.
            if input.rows > 0 || !input.schema.fields().is_empty() {
                let own = Columns { keep: columns.keep.clone(), ..Columns::default() };
                let columns = if input.has_own_columns { &own } else { columns };
                let roles = Roles::assign(&input.schema, columns, rows_before);
                let mut roles = roles.map_err(|fault| fault.at(input.file.path.display()))?;
                let name_of = |index: usize| input.schema.fields().get(index).map_or("", |field| field.name());
                // A job that began without a folder's columns goes on without them.
                let is_in_job =
                    |field: &Field| fixed.as_ref().is_none_or(|all| all.iter().any(|it| it.name() == field.name()));
                roles.passed.retain(|(index, field)| is_in_job(field) || !input.partition.has(name_of(*index)));
                let is_passed = |column: &str| roles.passed.iter().any(|&(index, _)| name_of(index) == column);
                input.part.iter().try_for_each(|part| part.check_readable(is_passed))?;
                inputs.push(Arc::new(Assigned { input, roles }));
            }
        }
        if fixed.is_none() {
            columns.check_kept(inputs.iter().map(|it| &*it.input.schema))?;
        }
        let passed = united(&inputs, fixed)?.into();
        let rows = inputs.iter().map(|it| it.rows()).sum();
        Ok(Self { passed, rows, rows_by_file: vec![rows], inputs, context: context.clone() })
    }

    /// The inputs' columns that are neither used nor passed through.
    pub fn left_out(&self) -> BTreeSet<&str> {
        let mut left_out = BTreeSet::new();
        for Assigned { input, roles } in self.inputs.iter().map(Arc::as_ref) {
            let fields = input.schema.fields().iter().enumerate();
            left_out.extend(fields.filter(|(index, _)| !roles.uses(*index)).map(|(_, field)| field.name().as_str()));
        }
        left_out
    }

    /// The rows in `ranges`, which count across all inputs, split where an input ends.
    pub fn stretches(&self, ranges: &[Range<u64>]) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        for range in ranges {
            let mut first = 0;
            for assigned in &self.inputs {
                let count = assigned.rows();
                let rows = range.start.saturating_sub(first)..range.end.saturating_sub(first).min(count);
                if !rows.is_empty() {
                    stretches.push(Stretch { assigned: assigned.clone(), first, rows });
                }
                first += count;
            }
        }
        stretches
    }

    /// Opens the file only when the first batch is asked for.
    pub fn read(&self, stretch: Stretch) -> Stream<DocumentBatch> {
        let passed = self.passed.clone();
        let context = self.context.clone();
        let open = move |stretch| read_rows(stretch, passed.clone(), &context);
        chained(Vec::from_iter((!stretch.rows.is_empty()).then_some(stretch)), open, self.context.cancellation.clone())
    }

    /// Splits the rows into `count` shares with about equal amounts of text. Returns the first row of each share,
    /// followed by the number of rows.
    pub fn boundaries(&self, count: u32) -> Result<Vec<u64>> {
        let mut shares = Shares::default();
        for assigned in self.inputs.iter().filter(|_| count > 1) {
            let input = &assigned.input;
            if let Some(sizes) = &input.sizes {
                let per_row = assigned.roles.texts.len();
                let each = sizes.sizes().flat_map(|size| std::iter::repeat_n(size / per_row as u64, per_row));
                each.for_each(|size| shares.add(size));
                continue;
            }
            for batch in self.read(Stretch { assigned: assigned.clone(), first: 0, rows: 0..assigned.rows() }) {
                let DocumentBatch { texts, errors, .. } = batch?;
                let size = |row: usize| string_at(&texts, row).filter(|_| errors[row].is_none()).map_or(0, str::len);
                (0..errors.len()).for_each(|row| shares.add(size(row) as u64));
            }
        }
        Ok(shares.starts(count).chain([self.rows]).collect())
    }
}

fn read_rows(stretch: Stretch, passed: Arc<[Field]>, context: &Context) -> Result<Stream<DocumentBatch>> {
    let Stretch { assigned, first, mut rows } = stretch;
    let per_row = assigned.roles.texts.len() as u64;
    let mut batches = (assigned.input.read)(rows.start / per_row..rows.end.div_ceil(per_row))?;
    let limits = context.limits;
    let is_one_file = !assigned.input.checks_its_files;
    if is_one_file {
        assigned.input.file.check_as_listed(context)?;
    }
    let next = move || {
        if rows.is_empty() {
            return None;
        }
        let Assigned { input: OpenInput { file, .. }, roles } = &*assigned;
        let ended = || Err(Error::invalid(file.path.display(), "it has fewer rows than it had", "run again"));
        let batch = batches.next().unwrap_or_else(ended).and_then(|mut raw| {
            if is_one_file {
                file.check_unchanged()?;
            }
            if per_row > 1 {
                let unreadable = |error| Error::invalid(file.path.display(), error, "correct the column's type");
                raw = stack::stacked(raw, &roles.texts).map_err(unreadable)?;
            }
            // A stretch may start among the texts of one input row.
            let skipped = raw.errors.len().min((rows.start % per_row) as usize);
            raw.errors.drain(..skipped);
            raw.errors.truncate((rows.end - rows.start) as usize);
            raw.columns = raw.columns.slice(skipped, raw.errors.len());
            Ok(DocumentBatch { position: first + rows.start, ..roles.apply(raw, file, rows.start, &passed, limits)? })
        });
        rows.start = batch.as_ref().map_or(rows.end, |batch| rows.start + batch.errors.len() as u64);
        Some(batch)
    };
    Ok(Box::new(std::iter::from_fn(next)))
}

/// The columns that pass through, with types that hold every input's values.
fn united(inputs: &[Arc<Assigned>], fixed: Option<Vec<Field>>) -> Result<Vec<Field>> {
    let is_fixed = fixed.is_some();
    let fits =
        |known: &Field, new: &Field| known.name() == new.name() && only_fills_in(known.data_type(), new.data_type());
    let mut united = Fields::from(fixed.unwrap_or_default());
    for Assigned { input, roles } in inputs.iter().map(Arc::as_ref) {
        let refuse = |problem, remedy| Error::invalid(input.file.path.display(), problem, remedy);
        let wider = wider_fields(&united, &roles.passed.iter().map(|(_, field)| field.clone()).collect());
        let wider = wider
            .map_err(|it| refuse(it.problem, "leave it out with --keep-columns, or extract these inputs separately"))?;
        if let Some(field) = wider.iter().find(|field| is_fixed && !united.iter().any(|known| fits(known, field))) {
            let before = united.find(field.name()).map_or("absent".into(), |(_, known)| describe(known.data_type()));
            let problem = format!(
                "column `{}` needs to be {}, but is {before} in the job's parts",
                field.name(),
                describe(field.data_type())
            );
            return Err(refuse(problem, "extract this input into a new folder"));
        }
        united = wider;
    }
    Ok(united.iter().map(|field| Field::clone(field)).collect())
}
