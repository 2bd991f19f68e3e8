//! Finds what Rust source takes from its crate's root. Comments are never looked at.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Each `.rs` file under `folder` with its text, by its path from there.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, String> {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        (path.strip_prefix(folder).unwrap().to_owned(), std::fs::read_to_string(&path).unwrap())
    };
    paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).map(read).collect()
}

/// Each name that a crate's root imports, and the first segment of the path that it comes from.
pub fn root_imports(root: &str) -> BTreeMap<String, String> {
    let mut imports = BTreeMap::new();
    for item in syn::parse_file(root).unwrap().items {
        let syn::Item::Use(item) = item else { continue };
        for mut path in paths(&item.tree) {
            path.retain(|segment| segment != "crate" && segment != "self");
            imports.insert(path[path.len() - 1].clone(), path[0].clone());
        }
    }
    imports
}

/// The paths of a `use` item. One that is renamed ends with its new name.
fn paths(tree: &syn::UseTree) -> Vec<Vec<String>> {
    match tree {
        syn::UseTree::Path(path) => {
            let prefixed = |rest| [vec![path.ident.to_string()], rest].concat();
            paths(&path.tree).into_iter().map(prefixed).collect()
        }
        syn::UseTree::Name(name) => vec![vec![name.ident.to_string()]],
        syn::UseTree::Rename(it) => vec![vec![it.ident.to_string(), it.rename.to_string()]],
        syn::UseTree::Glob(_) => vec![vec!["*".into()]],
        syn::UseTree::Group(group) => group.items.iter().flat_map(paths).collect(),
    }
}

/// What a file takes from its crate's root, through `crate::` or `super::`, inside macros too.
/// The file's module is `depth` levels below the root.
pub fn names_from_root(text: &str, depth: usize) -> Vec<String> {
    let mut names = Vec::new();
    find_root_paths(text.parse().unwrap(), depth, &mut names);
    names
}

fn find_root_paths(stream: TokenStream, depth: usize, names: &mut Vec<String>) {
    // Without the colons, the segments of a path are neighbours.
    let tokens: Vec<_> = stream.into_iter().filter(|token| !is(token, ":")).collect();
    let mut supers = 0;
    for (i, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let is_module = i >= 2 && is(&tokens[i - 2], "mod");
            // Paths in braces go on from those before them.
            let inner = (depth + usize::from(is_module)).saturating_sub(supers);
            find_root_paths(group.stream(), inner, names);
        }
        supers = if is(token, "super") { supers + 1 } else { 0 };
        if is(token, "crate") || (supers > 0 && supers == depth) {
            names.extend(tokens.get(i + 1).into_iter().flat_map(first_segments));
        }
    }
}

fn first_segments(token: &TokenTree) -> Vec<String> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let tokens: Vec<_> = group.stream().into_iter().collect();
            let items = tokens.split(|token| is(token, ","));
            items.filter_map(<[_]>::first).flat_map(first_segments).collect()
        }
        other => vec![other.to_string()],
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}
