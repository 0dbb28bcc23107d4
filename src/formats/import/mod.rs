//! Reads annotated corpora as entity sets. Each format has its own module.

mod argilla;
mod bioc;
mod brat;
mod cells;
mod conll;
mod conll_2012;
mod conllu;
mod corpus_file;
mod dygie;
mod enamex;
mod folder;
mod inline;
mod label_studio;
mod list_cells;
mod mention_csv;
mod offsets;
mod pairs;
mod pubtator;
mod records;
mod spans;
mod tag_columns;
mod tagged_lines;
mod tags;
mod token_csv;
mod token_table;
mod tokens;
mod w2ner;
mod webanno;
mod word_column;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use std::path::Path;

use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::base::progress::Tally;
use crate::io::storage::{self, Input, InputFile};
use crate::io::syntax::options::TextOptions;
use crate::ner::mention::EntitySet;
use corpus_file::CorpusFile;
pub use folder::is_about_a_corpus;
pub use offsets::Unit;

const BLANK_MENTION: &str = "mentions left out because they cover only white space";
/// brat is handled apart from `FORMATS`, because each of its documents is two files.
const BRAT: &str = "brat";

/// A format in which each file can be read on its own.
struct Format {
    name: &'static str,
    recognises: fn(&CorpusFile) -> bool,
    read: fn(&CorpusFile, &mut Reader) -> Result<()>,
}

/// A file is read by the first format that recognises it, so the strictest formats come first.
const FORMATS: [Format; 16] = [
    label_studio::FORMAT,
    w2ner::FORMAT,
    dygie::FORMAT,
    token_table::FORMAT,
    spans::FORMAT,
    bioc::FORMAT,
    webanno::FORMAT,
    pubtator::FORMAT,
    enamex::FORMAT,
    conll_2012::FORMAT,
    conllu::FORMAT,
    inline::FORMAT,
    mention_csv::FORMAT,
    token_csv::FORMAT,
    tagged_lines::FORMAT,
    conll::FORMAT,
];

pub fn format_names() -> impl Iterator<Item = &'static str> {
    FORMATS.iter().map(|format| format.name).chain([BRAT])
}

/// Whether a file is a corpus in some format.
pub fn recognises(file: &InputFile, context: &Context) -> bool {
    let corpus = CorpusFile::open(file, &ImportOptions::default(), &mut Tally::default(), context);
    corpus.is_ok_and(|corpus| FORMATS.iter().any(|format| (format.recognises)(&corpus)))
}

/// Whether only CoNLL's reader, which takes any lines that end in a number, recognises a file, and then cannot read it.
pub fn only_resembles_conll(file: &InputFile, context: &Context) -> bool {
    let (settings, mut notes) = (ImportOptions::default(), Tally::default());
    let Ok(corpus) = CorpusFile::open(file, &settings, &mut notes, context) else { return false };
    let format = FORMATS.iter().find(|format| (format.recognises)(&corpus));
    let mut ignore = |_, _: &mut Tally| Ok(());
    let mut reader = Reader::new(&settings, context, &mut notes, &mut ignore);
    format.is_some_and(|format| format.name == conll::FORMAT.name && (format.read)(&corpus, &mut reader).is_err())
}

pub fn is_brat(files: &[InputFile]) -> bool {
    brat::recognises(files)
}

/// Whether a file has what people did in an annotation tool.
pub fn has_reviews(file: &InputFile, context: &Context) -> bool {
    let corpus = CorpusFile::open(file, &ImportOptions::default(), &mut Tally::default(), context);
    let keys = ["annotations", "completions", "responses", "annotation_id", "_input_hash", "Comments"];
    corpus.is_ok_and(|it| it.sample.iter().any(|record| keys.iter().any(|&key| record.object.contains_key(key))))
}

#[derive(Clone, Default, clap::Args)]
pub struct ImportOptions {
    /// The format, if not the one detected
    #[arg(long = "from", ignore_case = true, value_parser = PossibleValuesParser::new(format_names()).map(|it| it.to_lowercase()))]
    pub format: Option<String>,
    /// The names of tags or labels that are numbers, in order from 0
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub tag_names: Vec<String>,
    /// The columns of tags to read, by name, or in CoNLL by number from 1 [default: what the file shows]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub tag_columns: Vec<String>,
    /// The column of words, by name, or in CoNLL by number from 1 [default: what the file shows]
    #[arg(long, value_name = "COLUMN")]
    pub word_column: Option<String>,
    /// The tag of the words outside mentions [default: O]
    #[arg(long, value_name = "TAG")]
    pub outside_tag: Option<String>,
    /// The key that holds the text, in a JSON record or in Label Studio's `data` [default: what the file shows]
    #[arg(long, value_name = "KEY")]
    pub text_field: Option<String>,
    /// What offsets count [default: what the file shows]
    #[arg(long = "offsets")]
    pub unit: Option<Unit>,
    /// Whether a span's end is its last position, or the one after [default: what the file shows]
    #[arg(long = "end", value_name = "END")]
    #[arg(value_parser = PossibleValuesParser::new(["exclusive", "inclusive"]).map(|end| end == "inclusive"))]
    pub inclusive_end: Option<bool>,
    /// The WebAnno layer that holds the mentions
    #[arg(long, value_name = "LAYER[:FEATURE]")]
    pub layer: Option<String>,
    /// Keep the tasks that nobody has reviewed, with a model's predictions as their mentions
    #[arg(long)]
    pub unreviewed: bool,
    #[command(flatten)]
    pub text: TextOptions,
}

enum Outcome {
    Read,
    /// In another format than `--from` names.
    Unwanted,
    Unknown,
}

/// Takes each row as it is read; mentions may be in any order, and repeated.
type Sink<'a> = &'a mut dyn FnMut(EntitySet, &mut Tally) -> Result<()>;

pub struct Reader<'a> {
    settings: &'a ImportOptions,
    context: &'a Context,
    /// What was repaired or left out.
    notes: &'a mut Tally,
    /// What the files proved to be.
    news: Tally,
    sink: Sink<'a>,
    /// Of the input that is being read.
    rows: u64,
    unreviewed_rows: u64,
}

impl<'a> Reader<'a> {
    pub fn new(settings: &'a ImportOptions, context: &'a Context, notes: &'a mut Tally, sink: Sink<'a>) -> Self {
        Self { settings, context, notes, news: Tally::default(), sink, rows: 0, unreviewed_rows: 0 }
    }

    fn emit(&mut self, mut row: EntitySet) -> Result<()> {
        let names = &self.settings.tag_names;
        for mention in &mut row.entities {
            match mention.label.parse().map(|number: usize| names.get(number)) {
                Ok(Some(name)) if !name.is_empty() => mention.label.clone_from(name),
                Ok(None) if !names.is_empty() => {
                    let problem = format!("{} has the label {}, which has no name", quoted(&row.id), mention.label);
                    return Err(Error::invalid("--tag-names", problem, "give every name, in order from 0"));
                }
                Ok(_) => self.notes.count("mentions whose label is a number (--tag-names names them)", &row.id),
                Err(_) => {}
            }
        }
        self.rows += 1;
        (self.sink)(row, self.notes)
    }

    /// Whether a row is left out because nobody has reviewed it. It is then counted.
    fn leaves_out(&mut self, is_unreviewed: bool, place: &str) -> bool {
        let is_left_out = is_unreviewed && !self.settings.unreviewed;
        if is_left_out {
            self.unreviewed_rows += 1;
            self.notes.count("rows left out as unreviewed or discarded (`convert --unreviewed` keeps them)", place);
        }
        is_left_out
    }

    /// An unknown format is an error if the user named the file and it is not empty.
    fn read_file(&mut self, file: &InputFile) -> Result<Outcome> {
        let mut notes = Tally::default();
        let corpus = match CorpusFile::open(file, self.settings, &mut notes, self.context) {
            Err(Error::Invalid { .. }) if !file.is_named() && !crate::io::table::read::is_part(file) => {
                return Ok(Outcome::Unknown);
            }
            corpus => corpus?,
        };
        let wanted = self.settings.format.as_deref();
        let format = match wanted.filter(|_| file.is_named()) {
            Some(name) => FORMATS.iter().find(|format| format.name == name),
            None => FORMATS.iter().find(|format| (format.recognises)(&corpus)),
        };
        let Some(format) = format else {
            return if file.is_named() && file.size > 0 { Err(corpus.unknown()) } else { Ok(Outcome::Unknown) };
        };
        if wanted.is_some_and(|name| name != format.name) {
            self.notes.count("files passed over because they are in another format than --from", file.path.display());
            return Ok(Outcome::Unwanted);
        }
        self.notes.add(notes);
        (format.read)(&corpus, self).map(|()| Outcome::Read)
    }

    fn read_files(&mut self, input: &Path, files: &[InputFile]) -> Result<()> {
        let has_brat = self.settings.format.as_ref().map_or_else(|| brat::recognises(files), |format| format == BRAT);
        if !has_brat && files.iter().all(|file| file.size == 0) {
            return Err(Error::invalid(input.display(), "it is empty", "check the step that made it"));
        }
        let files = if has_brat { brat::read(input, files, self)? } else { files.iter().collect() };
        let mut extensions_read = Vec::new();
        let mut unread = Vec::new();
        for file in files {
            match self.read_file(file)? {
                Outcome::Read if !extensions_read.contains(&file.extension()) => extensions_read.push(file.extension()),
                Outcome::Unknown => unread.push(file),
                Outcome::Read | Outcome::Unwanted => {}
            }
        }
        if extensions_read.is_empty() && !has_brat {
            let remedy = "name one of its files, to see why that is not read";
            return Err(Error::invalid(input.display(), "no corpus in a known format is here", remedy));
        }
        for file in unread {
            let path = file.path.display();
            if is_about_a_corpus(file) {
                self.news.count("descriptions and scripts that were passed over", path);
            } else if has_brat && file.extension() == "txt" {
                self.notes.count("texts passed over because they have no .ann file", path);
            } else {
                folder::check_unread(file, &extensions_read)?;
                self.notes.count("files passed over because they are in no format that we read", path);
            }
        }
        Ok(())
    }

    /// Reads a file, or every corpus file below a folder.
    pub fn read(&mut self, input: &Input) -> Result<()> {
        (self.rows, self.unreviewed_rows) = (0, 0);
        self.read_files(input.place(), &storage::list(input, self.context)?)?;
        if self.rows == 0 && self.unreviewed_rows > 0 {
            let problem = format!("none of its {} row(s) has been reviewed", self.unreviewed_rows);
            let remedy = "export it again once they are, or keep them as they are with --unreviewed";
            return Err(Error::invalid(input.place().display(), problem, remedy));
        }
        std::mem::take(&mut self.news).tell(&*self.context.progress);
        Ok(())
    }
}
