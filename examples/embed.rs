//! Finds the names in texts, and in an Arrow batch: `cargo run --release --example embed`.

use std::sync::Arc;

use gner_pipe::arrow::array::{ArrayRef, RecordBatch, StringArray};
use gner_pipe::arrow::util::pretty::print_batches;
use gner_pipe::{Extractor, ExtractorOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // SAFETY: no other thread exists yet. ONNX Runtime reads this when it is loaded.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };

    let mut options = ExtractorOptions::default();
    options.model = std::env::args().nth(1); // the built-in model, unless a folder is named
    let extractor = Extractor::new(&options)?;

    let texts = ["Ada Lovelace lived in London.", "The café is run by Maria Lopez."];
    for (text, annotation) in texts.iter().zip(extractor.extract_texts(&texts)?) {
        for entity in annotation.entities {
            let first = &entity.spans[0];
            println!("{} {:?} {}", entity.label, first.chars, &text[first.bytes.clone()]);
        }
    }

    // The rows that `gner-pipe extract` would write.
    let column: ArrayRef = Arc::new(StringArray::from(texts.to_vec()));
    let rows = extractor.extract(&RecordBatch::try_from_iter([("text", column)])?)?;
    print_batches(&[rows.project(&[0, rows.schema().index_of("entities")?])?])?;
    Ok(())
}
