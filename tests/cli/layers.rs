//! The layout of `src/`, as its imports show it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::support::project;

/// Lowest first.
const LAYERS: [&str; 11] =
    ["base", "ner", "method", "eval", "io", "formats", "inference", "sql", "stages", "workflows", "front"];

/// The steps of a path, such as `["io", "table", "read"]`.
type Module = Vec<String>;

/// Each module's code, without its comments and tests.
fn modules() -> BTreeMap<Module, String> {
    let root = project("src");
    let mut modules = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&root).min_depth(2) {
        let path = entry.unwrap().into_path();
        let is_test =
            path.iter().skip(Path::new(&root).iter().count()).any(|step| step == "tests" || step == "tests.rs");
        if path.extension().is_none_or(|extension| extension != "rs") || is_test {
            continue;
        }
        let steps = path.strip_prefix(&root).unwrap().with_extension("");
        let module = steps.iter().map(|step| step.to_str().unwrap().to_owned()).filter(|step| step != "mod").collect();
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        modules.insert(
            module,
            code.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"),
        );
    }
    modules
}

/// Reads one path from the start of `code`. With braces, as in `a::{b, c::d}`, it stands for several.
fn read_paths(code: &mut &str, mut path: Module, found: &mut Vec<Module>) {
    loop {
        if let Some(mut rest) = code.strip_prefix('{') {
            while !rest.starts_with('}') {
                read_paths(&mut rest, path.clone(), found);
                // What is left of the item is at most `as Name` or `*`.
                rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches([',', ' ', '\n']);
            }
            *code = &rest[1..];
            return;
        }
        let (step, rest) = code.split_at(code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len()));
        match step {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            _ => path.push(step.to_owned()),
        }
        *code = rest.strip_prefix("::").unwrap_or(rest);
        if !rest.starts_with("::") {
            return found.push(path);
        }
    }
}

fn paths_in(module: &Module, mut code: &str) -> Vec<Module> {
    let mut found = Vec::new();
    while let Some(start) = ["crate::", "super::"].iter().filter_map(|root| code.find(root)).min() {
        code = &code[start..];
        read_paths(&mut code, module.clone(), &mut found);
    }
    found
}

/// Each pair of a module and one that it imports from.
fn imports() -> BTreeSet<(Module, Module)> {
    let modules = modules();
    let mut imports = BTreeSet::new();
    for (module, code) in &modules {
        for path in paths_in(module, code) {
            let home = (1..=path.len()).rev().map(|length| &path[..length]).find(|it| modules.contains_key(*it));
            imports.extend(home.map(|home| (module.clone(), home.to_vec())));
        }
    }
    assert!(imports.len() > 500, "only {} imports were found", imports.len());
    imports
}

#[test]
fn paths_are_read_from_groups_and_from_expressions() {
    let module = ["io", "table", "read"].map(String::from).to_vec();
    let code = "use crate::base::{error::{self, Error as E}, limits,\n}; let x = super::super::syntax::open(1);";
    let paths: Vec<String> = paths_in(&module, code).iter().map(|path| path.join("::")).collect();
    assert_eq!(paths, ["base::error::self", "base::error::Error", "base::limits", "io::syntax::open"]);
}

#[test]
fn imports_point_down_the_layers() {
    let height = |module: &Module| LAYERS.iter().position(|layer| *layer == module[0]).expect("the folder is a layer");
    let upward: Vec<_> = imports().into_iter().filter(|(from, to)| height(from) < height(to)).collect();
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn no_stage_imports_another() {
    let is_across =
        |(from, to): &(Module, Module)| from[0] == "stages" && to[0] == "stages" && from.get(1) != to.get(1);
    let across: Vec<_> = imports().into_iter().filter(is_across).collect();
    assert!(across.is_empty(), "{across:?}");
}

/// The imports that lie on a cycle of any length, or between two. An import from a module's own parent or child does not
/// count, since they are one thing.
fn entangled(mut imports: BTreeSet<(Module, Module)>) -> BTreeSet<(Module, Module)> {
    imports.retain(|(from, to)| !from.starts_with(to) && !to.starts_with(from));
    loop {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = imports.iter().cloned().unzip();
        let before = imports.len();
        imports.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if imports.len() == before {
            return imports;
        }
    }
}

#[test]
fn a_long_cycle_is_found_and_a_chain_is_not() {
    let imports =
        |pairs: &[(&str, &str)]| pairs.iter().map(|&(from, to)| (vec![from.into()], vec![to.into()])).collect();
    let cycle = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")];
    assert_eq!(entangled(imports(&[&cycle[..], &[("e", "a"), ("c", "f")]].concat())), imports(&cycle));
    assert!(entangled(imports(&cycle[1..])).is_empty());
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    let entangled = entangled(imports());
    assert!(entangled.is_empty(), "{entangled:?}");
}

#[test]
fn backends_know_no_encoder_or_head_and_those_no_backend() {
    let side = |module: &Module| match module.get(1).filter(|_| module[0] == "inference")?.as_str() {
        "backends" => Some(true),
        "encoders" | "heads" => Some(false),
        _ => None,
    };
    let is_across = |(from, to): &(Module, Module)| side(from).zip(side(to)).is_some_and(|(from, to)| from != to);
    let across: Vec<_> = imports().into_iter().filter(is_across).collect();
    assert!(across.is_empty(), "{across:?}");
}
