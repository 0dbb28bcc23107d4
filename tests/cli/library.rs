use std::sync::Arc;

use gner_pipe::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, StringArray};
use gner_pipe::{Device, ErrorKind, Extractor, ExtractorOptions};

use crate::support::{Scratch, mentions};

#[test]
fn the_embedded_extractor_finds_what_the_command_finds() {
    let mut options = ExtractorOptions::default();
    options.device = Device::Cpu;
    let (extractor, text) = (Extractor::new(&options).unwrap(), "The café 🙂 fan Maria Lopez left Peru.");
    let annotations = extractor.extract_texts(&[text, ""]).unwrap();
    let found: Vec<_> = annotations[0].entities.iter().map(|it| (it.label.clone(), it.text.clone())).collect();
    assert_eq!(found, mentions(&Scratch::new().json_lines(&["extract", "--device=cpu", "--text", text])[0]));
    let last = &annotations[0].entities.last().unwrap().spans[0];
    assert_eq!((last.chars.clone(), &text[last.bytes.clone()]), (32..36, "Peru"));
    assert!(annotations[1].entities.is_empty() && annotations[1].error.is_none());

    let texts: ArrayRef = Arc::new(StringArray::from(vec![Some(text), None]));
    let years: ArrayRef = Arc::new(Int64Array::from(vec![1843, 1852]));
    let rows =
        extractor.extract(&RecordBatch::try_from_iter([("body", texts), ("year", years.clone())]).unwrap()).unwrap();
    assert_eq!(rows["entities"].as_list::<i32>().value(0).len(), found.len());
    assert_eq!((&rows["year"], rows["error"].null_count()), (&years, 1));
    let refusal = extractor.extract(&RecordBatch::try_from_iter([("year", years)]).unwrap()).unwrap_err();
    assert!(refusal.kind() == ErrorKind::Invalid && refusal.to_string().contains("no column of text"), "{refusal}");

    options.labels = Some(vec!["LOC".into()]);
    let places = Extractor::new(&options).unwrap();
    let kept = places.extract_texts(&[text]).unwrap().remove(0).entities;
    assert_eq!((places.labels(), kept.len(), &*kept[0].text), (&["LOC".to_owned()][..], 1, "Peru"));

    options.min_score = Some(f64::NAN);
    assert!(Extractor::new(&options).is_err_and(|error| error.to_string().contains("min_score: it is NaN")));
}

#[test]
fn each_extractor_has_its_own_limit_on_a_documents_size() {
    let mut options = ExtractorOptions::default();
    let unlimited = Extractor::new(&options).unwrap();
    options.max_document_size = Some(5);
    let limited = Extractor::new(&options).unwrap();
    let error = |extractor: &Extractor| extractor.extract_texts(&["Germany"]).unwrap().remove(0).error;
    assert!(error(&limited).unwrap().contains("larger than 5 bytes"));
    assert_eq!(error(&unlimited), None);
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["Germany", "Peru"]));
    let rows = limited.extract(&RecordBatch::try_from_iter([("text", texts)]).unwrap()).unwrap();
    assert!(rows["error"].is_valid(0) && rows["error"].is_null(1));

    options.max_document_size = Some(0);
    assert!(Extractor::new(&options).is_err_and(|error| error.to_string().contains("max_document_size: it is 0")));
}

#[test]
fn warnings_reach_the_caller_once() {
    let mut options = ExtractorOptions::default();
    options.no_model = true;
    options.patterns = vec!["email".into()];
    let extractor = Extractor::new(&options).unwrap();
    let texts: ArrayRef = Arc::new(StringArray::from(vec![Some("Peru"), None]));
    extractor.extract(&RecordBatch::try_from_iter([("text", texts)]).unwrap()).unwrap();
    let warnings = extractor.take_warnings();
    assert!(warnings.len() == 1 && warnings[0].contains("table#2"), "{warnings:?}");
    assert!(extractor.take_warnings().is_empty());
}

#[test]
fn a_strict_extractor_fails_at_a_text_with_an_error() {
    let mut options = ExtractorOptions::default();
    (options.no_model, options.patterns) = (true, vec!["email".into()]);
    (options.strict, options.max_document_size) = (true, Some(5));
    let extractor = Extractor::new(&options).unwrap();
    assert!(extractor.extract_texts(&["Peru"]).is_ok());
    assert!(extractor.extract_texts(&["Peru", "Germany"]).is_err_and(|error| error.to_string().starts_with("text 2:")));
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["Germany"]));
    assert!(extractor.extract(&RecordBatch::try_from_iter([("text", texts)]).unwrap()).is_err());
}
