//! Files from the Hugging Face Hub, fetched once into our cache.

mod download;
mod request;
mod settings;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::atomic::{self, Draft};
use crate::io::storage::cache_folder;
use download::Download;
use request::Failure;

const USUAL_REVISION: &str = "main";
/// In a model's folder, names the commit that its files are of.
const COMMIT: &str = "commit";
/// The Hub's word that the revision exists, and lacks the file.
const NO_SUCH_FILE: &str = "EntryNotFound";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// No model is without it, so its absence is not remembered.
    File,
    /// It matters whether the file exists.
    Answer,
    /// The file counts as absent if the Hub cannot be asked.
    Nothing,
}

fn is_name(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

pub struct Repository {
    /// `owner/model`, or `owner/model@revision`.
    pub name: String,
}

impl Repository {
    /// `None` unless `name` has one of those forms.
    pub fn named(name: &str) -> Option<Self> {
        let repository = Self { name: name.to_owned() };
        let (model, revision) = repository.model_and_revision();
        let (owner, model) = model.split_once('/')?;
        let is_valid = [owner, model].into_iter().chain(revision.split('/')).all(is_name);
        is_valid.then_some(repository)
    }

    fn model_and_revision(&self) -> (&str, &str) {
        self.name.split_once('@').unwrap_or((&self.name, USUAL_REVISION))
    }

    pub fn folder(&self) -> Result<PathBuf> {
        Ok(cache_folder()?.join("models").join(&self.name))
    }

    fn commit(&self) -> Result<Option<String>> {
        Ok(fs::read_to_string(self.folder()?.join(COMMIT)).ok().filter(|commit| is_name(commit)))
    }

    /// Has all later files come from the commit of the first, wherever the revision has moved by then.
    fn keep_to(&self, commit: Option<&str>, context: &Context) -> Result<()> {
        match commit {
            Some(commit) if self.commit()?.is_none() => {
                atomic::write(&self.folder()?.join(COMMIT), commit.as_bytes(), context)
            }
            _ => Ok(()),
        }
    }

    /// `None` if the repository has no such file.
    pub fn fetch(&self, file: &str, need: Need, context: &Context) -> Result<Option<PathBuf>> {
        let path = self.folder()?.join(file);
        if path.is_file() {
            return Ok(Some(path));
        }
        let (model, revision) = self.model_and_revision();
        let commit = self.commit()?;
        let snapshot = settings::snapshot(model, commit.as_deref().unwrap_or(revision));
        if let Some(snapshot) = snapshot.as_ref().filter(|snapshot| snapshot.join(file).is_file()) {
            self.keep_to(snapshot.file_name().and_then(|name| name.to_str()), context)?;
            return adopt(&snapshot.join(file).canonicalize().at(snapshot)?, &path, context).map(|()| Some(path));
        }
        // It is empty if the file may yet appear, and then counts only while the Hub cannot be asked.
        let marker = self.folder()?.join(format!("{file}.absent"));
        let absence = fs::read_to_string(&marker).ok();
        if absence.as_deref() == Some(NO_SUCH_FILE) {
            return Ok(None);
        }
        let can_do_without = absence.is_some() || need == Need::Nothing;
        if context.offline || settings::is_offline() {
            // transformers has downloaded all of a checkpoint that it uses.
            if can_do_without || need == Need::Answer && snapshot.is_some() {
                return Ok(None);
            }
            let problem = format!("{file} is not in the cache, and downloads are forbidden");
            return Err(Error::invalid(&self.name, problem, "give a local folder, or run once without --offline"));
        }
        let Err(failure) = self.download(file, can_do_without, context)? else { return Ok(Some(path)) };
        let is_stated = failure.code() == Some(NO_SUCH_FILE);
        if is_stated || matches!(failure, Failure::Refusal { status: 404, code: None, .. }) {
            if need != Need::File {
                // A commit never changes. A cache that cannot be written costs only another request.
                let lasting = if is_stated && commit.is_some() { NO_SUCH_FILE } else { "" };
                let _ = atomic::write(&marker, lasting.as_bytes(), context);
            }
            return Ok(None);
        }
        if can_do_without && self.has_model_files()? {
            return Ok(None);
        }
        Err(failure.explain(model, revision, file).at(&self.name))
    }

    /// A look at a model that is refused must not keep us to its commit, since a better one may be pushed.
    pub fn forget_if_it_has_only(&self, file: &str) {
        let entries = self.folder().into_iter().flat_map(fs::read_dir).flatten().flatten();
        let paths = Vec::from_iter(entries.map(|entry| entry.path()));
        let is_marker = |path: &Path| path.extension().is_some_and(|extension| extension == "absent");
        if paths.iter().all(|path| path.ends_with(file) || path.ends_with(COMMIT) || is_marker(path)) {
            paths.iter().for_each(|path| drop(fs::remove_file(path)));
        }
    }

    fn has_model_files(&self) -> Result<bool> {
        let mut entries = fs::read_dir(self.folder()?).into_iter().flatten().flatten();
        Ok(entries.any(|entry| entry.path().extension().is_some_and(|extension| extension == "json")))
    }

    fn download(&self, file: &str, is_hurried: bool, context: &Context) -> Result<Result<(), Failure>> {
        let (model, revision) = self.model_and_revision();
        let path = self.folder()?.join(file);
        let url = |revision: &str| {
            format!("{}/{model}/resolve/{}/{file}", settings::endpoint(), revision.replace('/', "%2F"))
        };
        let commit = self.commit()?;
        let draft = match Draft::new(&path, context) {
            // A cache that is only for reading still serves the models that it has.
            Err(error) if is_hurried => return Ok(Err(Failure::Network(ureq::Error::Other(error.into())))),
            draft => draft?,
        };
        let mut download = Download {
            url: url(commit.as_deref().unwrap_or(revision)),
            commit,
            is_hurried,
            announcement: format!("downloading {file} of {} to {}", self.name, self.folder()?.display()),
            path: &path,
            output: &mut File::create(draft.path()).at(&path)?,
            context,
        };
        let mut outcome = download.run()?;
        // Some mirrors know a branch, but not the commit that they say it is at.
        if download.url != url(revision)
            && matches!(outcome, Err(Failure::Refusal { status: 403 | 404, code: None, .. }))
        {
            download.url = url(revision);
            outcome = match download.run()? {
                Err(Failure::Moved) => outcome,
                by_name => by_name,
            };
        }
        if outcome.is_ok() {
            download.output.sync_all().at(&path)?;
            self.keep_to(download.commit.as_deref(), context)?;
            draft.publish()?;
        }
        Ok(outcome)
    }
}

/// Takes a file from Hugging Face's cache into ours, as a second name for it where the file system allows.
fn adopt(shared: &Path, path: &Path, context: &Context) -> Result<()> {
    let link = || fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::hard_link(shared, path));
    link().or_else(|_| {
        let mut source = File::open(shared).at(shared)?;
        atomic::write_with(path, context, |copy| io::copy(&mut source, copy).map(drop).at(path))
    })
}
