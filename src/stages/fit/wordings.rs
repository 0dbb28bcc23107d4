//! Labels at run time: the plain words by which a model learns each label, and is asked for it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::taxonomy::Taxonomy;
use crate::base::error::{Error, Fault, Result, quoted};
use crate::method::prompt::{PromptLayout, plain_words};
use crate::method::vocabulary::{Piece, Vocabulary};

/// Each label of a table, with the pieces of each way to say it.
pub type EncodedWordings = BTreeMap<String, Vec<Vec<Piece>>>;

pub struct Wordings {
    given: BTreeMap<String, Vec<String>>,
    pub taxonomy: Taxonomy,
    /// The labels that the base is asked for by default.
    inherited: BTreeMap<String, String>,
    trained: BTreeSet<String>,
}

impl Wordings {
    /// Each of `given` is a label, with ways to say it between commas.
    pub fn new(
        given: &[(String, String)],
        taxonomy: Taxonomy,
        trained: BTreeSet<String>,
        inherited: BTreeMap<String, String>,
    ) -> Result<Self> {
        let mut wordings = Self { given: BTreeMap::new(), taxonomy, inherited, trained };
        for (label, ways) in given {
            wordings.require_known(label, "--wording")?;
            let ways = ways.split(',').map(|way| way.trim().to_owned());
            wordings.given.entry(label.clone()).or_default().extend(ways);
        }
        Ok(wordings)
    }

    fn require_known(&self, label: &str, flag: &str) -> Result<()> {
        let trained = self.trained.iter().map(|label| self.asked_for(label));
        let known: BTreeSet<&str> = trained.chain(self.inherited.keys()).map(String::as_str).collect();
        if known.contains(label) {
            return Ok(());
        }
        let problem = format!("neither the shards nor the base have the label {}", quoted(label));
        Err(Error::invalid(flag, problem, format!("choose among {}", Vec::from_iter(known).join(", "))))
    }

    /// The first is the one that `extract` uses. A label that is never asked for has none.
    fn ways(&self, label: &str) -> Vec<String> {
        let only = || vec![self.inherited.get(label).cloned().unwrap_or_else(|| plain_words(label))];
        let listed = || self.taxonomy.0.get(label)?.words.as_ref();
        self.given.get(label).or_else(listed).cloned().unwrap_or_else(only)
    }

    /// How `extract` is to ask for these labels.
    pub fn asking<'a>(&self, labels: impl IntoIterator<Item = &'a String>) -> BTreeMap<String, String> {
        labels.into_iter().filter_map(|label| Some((label.clone(), self.ways(label).into_iter().next()?))).collect()
    }

    /// The `chosen` labels. If none are, the `trained` and perhaps the base's, but no two that are worded alike.
    pub fn defaults(
        &self,
        chosen: &[String],
        trained: &BTreeSet<String>,
        with_inherited: bool,
    ) -> Result<BTreeMap<String, String>> {
        chosen.iter().try_for_each(|label| self.require_known(label, "--default-labels"))?;
        let mut taken = BTreeSet::new();
        let trained = trained.iter().map(|label| self.asked_for(label));
        let all = trained.chain(self.inherited.keys().filter(|_| with_inherited));
        let distinct = all.filter(|label| taken.insert(self.ways(label).into_iter().next()));
        let defaults = if chosen.is_empty() { self.asking(distinct) } else { self.asking(chosen) };
        if defaults.is_empty() {
            return Err(Error::invalid("--taxonomy", "no default label has words", "name one with --default-labels"));
        }
        Ok(defaults)
    }

    /// A label that is never asked for stands for the nearest broader one that is.
    fn asked_for<'a>(&'a self, label: &'a String) -> &'a String {
        self.taxonomy.lineage(label).find(|label| !self.ways(label).is_empty()).unwrap_or(label)
    }

    /// For the labels of one table, which the model must be able to tell apart.
    pub fn encode(
        &self,
        labels: &BTreeSet<String>,
        layout: PromptLayout,
        vocabulary: &Vocabulary,
    ) -> Result<EncodedWordings, Fault> {
        let mut owners = HashMap::new();
        let mut encoded = EncodedWordings::new();
        for label in BTreeSet::from_iter(labels.iter().map(|label| self.asked_for(label))) {
            for way in self.ways(label) {
                let remedy = format!("give other words with --wording '{label}=…'");
                let pieces =
                    layout.encode_label(vocabulary, &way).map_err(|fault| Fault::new(fault.problem, &remedy))?;
                if let Some(other) = owners.insert(pieces.clone(), label).filter(|&other| other != label) {
                    return Err(Fault::new(format!("{other} and {label} are both worded {}", quoted(&way)), remedy));
                }
                encoded.entry(label.clone()).or_default().push(pieces);
            }
        }
        Ok(encoded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::method::spec::Structure;
    use crate::testing;

    fn wordings(given: &[(&str, &str)], trained: &[&str]) -> Result<Wordings> {
        let given: Vec<_> = given.iter().map(|&(label, ways)| (label.into(), ways.into())).collect();
        let inherited = [("LOC".into(), "place".into()), ("PER".into(), "person".into())];
        Wordings::new(
            &given,
            Taxonomy::default(),
            trained.iter().map(|&label| label.into()).collect(),
            inherited.into(),
        )
    }

    fn listed(labels: BTreeMap<String, String>) -> Vec<String> {
        labels.iter().map(|(label, words)| format!("{label}={words}")).collect()
    }

    #[test]
    fn defaults_take_the_first_wording_and_none_twice() {
        let wordings = wordings(&[("ORG", "company, firm")], &["CellType", "ORG", "person"]).unwrap();
        let all = ["CellType=cell type", "LOC=place", "ORG=company", "person=person"];
        assert_eq!(listed(wordings.defaults(&[], &wordings.trained, true).unwrap()), all);
        assert_eq!(listed(wordings.defaults(&[], &wordings.trained, false).unwrap()), [all[0], all[2], all[3]]);
        assert_eq!(listed(wordings.defaults(&["PER".into()], &wordings.trained, false).unwrap()), ["PER=person"]);
    }

    #[test]
    fn a_label_that_no_table_has_is_refused() {
        let error = wordings(&[("ORGS", "firm")], &["ORG"]).err().unwrap().to_string();
        assert!(error.contains("ORGS") && error.contains("LOC, ORG, PER"), "{error}");
        assert!(wordings(&[], &["ORG"]).unwrap().defaults(&["GPE".into()], &BTreeSet::new(), true).is_err());
    }

    #[test]
    fn two_labels_of_a_table_cannot_share_a_wording() {
        let vocabulary = testing::codec(["A"], Structure::Flat).vocabulary;
        let layout = PromptLayout { start: None, before_label: 9, end: 1, max_pieces: 8 };
        let encode = |ways| {
            let wordings = wordings(&[("ORG", ways)], &["LOC", "ORG"]).unwrap();
            wordings.encode(&wordings.trained, layout, &vocabulary).map_err(|fault| fault.problem)
        };
        assert_eq!(encode("company,firm").unwrap()["ORG"].len(), 2);
        assert!(encode("company,place").unwrap_err().starts_with("LOC and ORG are both worded"));
        assert_eq!(encode("company,").unwrap_err(), "a label has no words");
    }
}
