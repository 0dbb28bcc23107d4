//! Labels at run time: a file that gives each label's wordings, and the broader label that includes it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::context::Context;
use crate::base::error::{Error, Fault, Result, quoted};
use crate::base::progress::Tally;
use crate::io::syntax;

const FORM: &str = r#"write TOML with a line for each label, such as: city = { words = ["town"], broader = "place" }"#;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// An empty list marks a label that is never asked for: its mentions are of no known kind of `broader`.
    pub words: Option<Vec<String>>,
    pub broader: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Taxonomy(pub BTreeMap<String, Entry>);

impl Taxonomy {
    pub fn read(path: &Path, context: &Context) -> Result<Self> {
        let text = syntax::text::read(path, None, &mut Tally::default(), context)?;
        let taxonomy: Self = toml::from_str(&text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            Error::invalid(format!("{}:{line}", path.display()), error.message(), FORM)
        })?;
        taxonomy.check().map_err(|fault| fault.at(path.display()))?;
        Ok(taxonomy)
    }

    fn check(&self) -> Result<(), Fault> {
        for (label, Entry { words, broader }) in &self.0 {
            if let Some(unknown) = broader.as_ref().filter(|&broader| !self.0.contains_key(broader)) {
                let problem = format!("{} is broader than {}, but has no entry", quoted(unknown), quoted(label));
                return Err(Fault::new(problem, format!("correct it, or add the line: {unknown:?} = {{}}")));
            }
            if self.lineage(label).nth(self.0.len()).is_some() {
                let problem = format!("the labels broader than {} go round in a circle", quoted(label));
                return Err(Fault::new(problem, "remove one `broader`"));
            }
            if words.as_ref().is_some_and(Vec::is_empty) && broader.is_none() {
                let problem = format!("{} has neither words nor a broader label", quoted(label));
                return Err(Fault::new(problem, "give it one of them"));
            }
        }
        Ok(())
    }

    /// The label, and then ever broader ones.
    pub fn lineage<'a>(&'a self, label: &'a String) -> impl Iterator<Item = &'a String> {
        std::iter::successors(Some(label), |&label| self.0.get(label)?.broader.as_ref())
    }

    /// Each label that has a broader one, with that.
    pub fn broader(&self) -> BTreeMap<&String, &String> {
        self.0.iter().filter_map(|(label, entry)| Some((label, entry.broader.as_ref()?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(text: &str) -> Option<String> {
        toml::from_str::<Taxonomy>(text).unwrap().check().err().map(|fault| fault.problem)
    }

    #[test]
    fn every_label_leads_to_a_broadest_one_that_can_be_asked_for() {
        assert_eq!(problem("place = {}\ncity = { broader = 'place' }\nsome = { words = [], broader = 'city' }"), None);
        assert!(problem("city = { broader = 'plaec' }").unwrap().contains("plaec"));
        assert!(problem("a = { broader = 'b' }\nb = { broader = 'a' }").unwrap().contains("circle"));
        assert!(problem("a = { words = [] }").unwrap().contains("neither"));
    }
}
