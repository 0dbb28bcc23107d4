//! Lists the files that the binary embeds, and hashes the code that builds graphs, so that no list is kept by hand.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Sorted, and without hidden files.
fn files_below(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().to_string_lossy().starts_with('.') {
            files.extend(if entry.path().is_dir() { files_below(&entry.path())? } else { vec![entry.path()] });
        }
    }
    files.sort();
    Ok(files)
}

/// Writes an expression of type `&[(&str, &[u8])]`: each file's path below `root`, and its bytes.
fn embed(name: &str, root: &str, files: &[PathBuf]) -> io::Result<()> {
    let mut entries = String::new();
    for file in files {
        println!("cargo:rerun-if-changed={}", file.display());
        let path = file.to_string_lossy().replace('\\', "/");
        let bytes = format!("include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))");
        entries += &format!("({:?}, {bytes}),", &path[root.len()..]);
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join(name), format!("&[{entries}]"))
}

fn main() -> io::Result<()> {
    // The folder is not watched, since Python writes its caches there. A new module comes with a changed import.
    let mut trainer = files_below("python/gner_train".as_ref())?;
    trainer.retain(|file| file.extension().is_some_and(|extension| extension == "py"));
    embed("trainer_files.rs", "python/", &trainer)?;

    println!("cargo:rerun-if-changed=pipelines\ncargo:rerun-if-changed=sample_data");
    embed("init_files.rs", "", &[files_below("pipelines".as_ref())?, files_below("sample_data".as_ref())?].concat())?;

    println!("cargo:rerun-if-changed=src/inference");
    let mut hash = DefaultHasher::new();
    files_below("src/inference".as_ref())?
        .iter()
        .try_for_each(|file| fs::read(file).map(|code| code.hash(&mut hash)))?;
    println!("cargo:rustc-env=GNER_PIPE_INFERENCE_SOURCES={:016x}", hash.finish());
    Ok(())
}
