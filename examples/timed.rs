//! Prints the median seconds for one sentence, and then the seconds for a JSON list of texts. For `benches/interfaces.py`.

use std::time::Instant;

use gner_pipe::{Extractor, ExtractorOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [model, texts, sentence, calls] = &arguments[..] else { return Err("give MODEL TEXTS SENTENCE CALLS".into()) };
    let mut options = ExtractorOptions::default();
    options.model = Some(model.clone());
    let extractor = Extractor::new(&options)?;
    let seconds = |texts: &[String]| {
        let started = Instant::now();
        extractor.extract_texts(texts).map(|_| started.elapsed().as_secs_f64())
    };
    let one = (0..calls.parse()?).map(|call: u32| seconds(&[sentence.replace("{}", &call.to_string())]));
    let mut one = one.collect::<Result<Vec<_>, _>>()?;
    one.sort_by(f64::total_cmp);
    let texts: Vec<String> = serde_json::from_slice(&std::fs::read(texts)?)?;
    println!("{} {}", one[one.len() / 2], seconds(&texts)?);
    Ok(())
}
