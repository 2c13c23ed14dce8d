//! Dependencies run one way: no import circle joins two top-level modules of a crate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// For each top-level module, the others that it names, with a file that does so.
type Imports = BTreeMap<String, BTreeMap<String, PathBuf>>;

#[test]
fn no_circle_joins_two_modules_of_a_crate() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let workspace = std::fs::read_to_string(repository.join("Cargo.toml")).unwrap();
    let (_, members) = workspace.split_once("members = [").unwrap();
    let (members, _) = members.split_once(']').unwrap();
    let mut circles = Vec::new();
    for member in members.split('"').skip(1).step_by(2) {
        let imports = read_crate(&repository.join(member).join("src"));
        circles.extend(imports.keys().filter_map(|module| circle_through(module, &imports)));
    }
    assert!(circles.is_empty(), "{}", circles.join("\n"));
}

#[test]
fn a_circle_is_found_through_groups_exports_and_super() {
    let source = tempfile::tempdir().unwrap();
    std::fs::create_dir(source.path().join("b")).unwrap();
    for (file, text) in [
        ("lib.rs", "mod a; mod b; mod c; mod d; pub use c::{Thing, Other};"),
        ("a.rs", "use crate::{b::inner::x, d};"),
        ("b/mod.rs", "mod inner;"),
        ("b/inner.rs", "fn x() -> super::super::Thing {}"),
        ("c.rs", "macro_rules! m { () => { $crate::a::y() } }"),
        ("d.rs", "/// See [`crate::a`].\nmod tests { use super::a; }"),
    ] {
        std::fs::write(source.path().join(file), text).unwrap();
    }
    let imports = read_crate(source.path());
    assert_eq!(
        circle_through("a", &imports).unwrap(),
        "a.rs -> b/inner.rs -> c.rs -> a"
    );
    assert_eq!(circle_through("d", &imports), None);
}

fn read_crate(source: &Path) -> Imports {
    let files = source_files(source);
    let relative = |file: &PathBuf| file.strip_prefix(source).unwrap().to_owned();
    let module_of = |file: &Path| {
        file.with_extension("")
            .iter()
            .next()
            .unwrap()
            .to_string_lossy()
            .into_owned()
    };
    let modules: Vec<_> = files.iter().map(|file| module_of(&relative(file))).collect();
    let owners = owners_of_names(&source.join("lib.rs"), &modules);

    let mut imports = Imports::new();
    for (file, module) in files
        .iter()
        .zip(&modules)
        .filter(|(_, module)| !["lib", "bin"].contains(&&module[..]))
    {
        let depth = relative(file).iter().count() - usize::from(file.ends_with("mod.rs"));
        let mut names = Vec::new();
        collect_names_from_root(&tokens(file), depth, &mut names);
        for owner in names
            .iter()
            .filter_map(|name| owners.get(name))
            .filter(|&owner| owner != module)
        {
            imports
                .entry(module.clone())
                .or_default()
                .insert(owner.clone(), relative(file));
        }
    }
    imports
}

fn source_files(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { source_files(&path) } else { vec![path] });
    files
        .filter(|file| file.extension().is_some_and(|extension| extension == "rs"))
        .collect()
}

fn tokens(file: &Path) -> Vec<TokenTree> {
    let text = std::fs::read_to_string(file).unwrap();
    words(text.parse().unwrap())
}

/// The tokens without the colons, so that the parts of a path are neighbours.
fn words(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().filter(|token| !is(token, ":")).collect()
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// The module behind each name at the crate's root: the module itself, or the one that the name is exported from.
fn owners_of_names(root: &Path, modules: &[String]) -> BTreeMap<String, String> {
    let mut owners: BTreeMap<_, _> = modules.iter().map(|module| (module.clone(), module.clone())).collect();
    for statement in tokens(root).split(|token| is(token, ";")) {
        let Some(start) = statement.iter().position(|token| is(token, "use")) else {
            continue;
        };
        let module = statement[start + 1].to_string();
        let exported = statement.last().unwrap();
        if !modules.contains(&module) {
            continue;
        }
        let names = if is(exported, "*") {
            public_names(&root.with_file_name(&module))
        } else {
            first_names(exported)
        };
        for name in names {
            owners.entry(name).or_insert(module.clone());
        }
    }
    owners
}

/// The types and functions that a module's folder declares as public.
fn public_names(folder: &Path) -> Vec<String> {
    let tokens: Vec<_> = source_files(folder).iter().flat_map(|file| tokens(file)).collect();
    let declares = |token| {
        ["struct", "enum", "type", "trait", "fn"]
            .iter()
            .any(|keyword| is(token, keyword))
    };
    let declarations = tokens
        .windows(3)
        .filter(|window| is(&window[0], "pub") && declares(&window[1]));
    declarations.map(|window| window[2].to_string()).collect()
}

/// A name itself, or the first name of each path in `{a::b, c}`.
fn first_names(token: &TokenTree) -> Vec<String> {
    let TokenTree::Group(group) = token else {
        return vec![token.to_string()];
    };
    let paths = words(group.stream());
    paths
        .split(|token| is(token, ","))
        .filter_map(<[_]>::first)
        .map(ToString::to_string)
        .collect()
}

/// Finds the names that follow `crate`, or as many `super` as lead from a module at this depth to the root.
fn collect_names_from_root(tokens: &[TokenTree], depth: usize, names: &mut Vec<String>) {
    for (index, token) in tokens.iter().enumerate() {
        let before = &tokens[..index];
        let supers = before.iter().rev().take_while(|token| is(token, "super")).count();
        if supers == depth || before.last().is_some_and(|token| is(token, "crate")) {
            names.extend(first_names(token));
        }
        if let TokenTree::Group(group) = token {
            let is_module = index >= 2 && is(&tokens[index - 2], "mod");
            collect_names_from_root(&words(group.stream()), depth + usize::from(is_module), names);
        }
    }
}

/// The shortest chain of files that leads from a module back to it.
fn circle_through(start: &str, imports: &Imports) -> Option<String> {
    let mut reached = vec![(start, String::new())];
    let mut next = 0;
    while let Some((module, chain)) = reached.get(next).cloned() {
        for (imported, file) in imports.get(module).into_iter().flatten() {
            let chain = format!("{chain}{} -> ", file.display());
            if imported == start {
                return Some(chain + start);
            }
            if reached.iter().all(|(module, _)| module != imported) {
                reached.push((imported, chain));
            }
        }
        next += 1;
    }
    None
}
