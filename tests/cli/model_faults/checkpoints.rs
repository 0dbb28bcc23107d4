//! How a checkpoint's configuration is read.

use serde_json::{Value, json};

use crate::support::{Scratch, project};

/// The rows that the sequence fixture gives with this type and this tie flag.
fn found(model_type: &str, is_tied: bool) -> Vec<Value> {
    let scratch = Scratch::new();
    let read = |name: &str| std::fs::read(project(&format!("tests/data/format-1/model/{name}"))).unwrap();
    for name in ["gner.json", "model.safetensors", "tokenizer.json"] {
        scratch.write(&format!("model/{name}"), read(name));
    }
    let mut config: Value = serde_json::from_slice(&read("config.json")).unwrap();
    config.as_object_mut().unwrap().remove("scale_decoder_outputs");
    config["model_type"] = json!(model_type);
    config["tie_word_embeddings"] = json!(is_tied);
    scratch.write("model/config.json", config.to_string());
    scratch.json_lines(&["extract", "--text", "The insulin gene is active in beta cells .", "-m", "model"])
}

#[test]
fn an_mt5_is_never_scaled_though_transformers_saves_it_as_tied() {
    let unscaled = found("t5", false);
    assert_ne!(found("t5", true), unscaled);
    assert_eq!(found("mt5", true), unscaled);
}
