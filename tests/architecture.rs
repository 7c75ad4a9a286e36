//! The code keeps to the dependencies that docs/architecture.md draws.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A module's path below the crate, such as `["campaign", "task"]`.
type Module = Vec<String>;
type Graph<T> = BTreeMap<T, BTreeSet<T>>;

/// Each module's code, without its comments and its tests.
fn sources() -> BTreeMap<Module, String> {
    fn read(path: &Path, module: Module, found: &mut BTreeMap<Module, String>) {
        for entry in fs::read_dir(path).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            let inner =
                module.iter().cloned().chain((name != "mod").then(|| name.clone())).collect();
            if ["tests", "testing", "lib", "main", "heap"].contains(&&name[..]) {
                continue;
            } else if path.is_dir() {
                read(&path, inner, found);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let text = fs::read_to_string(&path).unwrap();
                let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
                found.insert(
                    inner,
                    code.lines()
                        .flat_map(|line| line.split("//").next())
                        .collect::<Vec<_>>()
                        .join("\n"),
                );
            }
        }
    }
    let mut found = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), vec![], &mut found);
    found
}

/// The paths that `code` names through `crate` or `super`, made absolute.
fn paths(module: &Module, code: &str) -> Vec<Module> {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let mut found = vec![];
    for (start, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
        if code[..start].ends_with(is_in_path) {
            continue;
        }
        let (stem, rest) = code[start..].split_at(code[start..].find(|c| !is_in_path(c)).unwrap());
        let group = rest.strip_prefix('{').filter(|_| stem.ends_with("::"));
        for leaf in group.map_or("", |rest| rest.split_once('}').unwrap().0).split(',') {
            let mut path = module.clone();
            for part in format!("{stem}{}", leaf.trim()).split("::") {
                match part {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    "self" | "" => {}
                    name => path.push(name.into()),
                }
            }
            found.push(path);
        }
    }
    found
}

/// The files that each file imports from.
fn imports() -> Graph<Module> {
    let sources = sources();
    let file_of = |path: Module| {
        (1..=path.len()).rev().map(|n| path[..n].to_vec()).find(|p| sources.contains_key(p))
    };
    let imports = |(module, code): (&Module, &String)| {
        let mut files = BTreeSet::from_iter(paths(module, code).into_iter().filter_map(file_of));
        // What a folder's own file exports, it imports from the files in it.
        let exported = |name: &&Module| {
            name.len() == module.len() + 1
                && name.starts_with(module)
                && code.contains(&format!("use {}::", name[module.len()]))
        };
        files.extend(sources.keys().filter(exported).cloned());
        files.remove(module);
        (module.clone(), files)
    };
    sources.iter().map(imports).collect()
}

fn reachable<T: Ord + Clone>(graph: &Graph<T>, start: &T) -> BTreeSet<T> {
    let (mut reached, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(node) = waiting.pop() {
        waiting.extend(
            graph.get(node).into_iter().flatten().filter(|&next| reached.insert(next.clone())),
        );
    }
    reached
}

/// The page's diagram with this number. Each line is `users → used`.
fn drawn(number: usize) -> Graph<String> {
    let mut diagrams = include_str!("../docs/architecture.md").split("```text\n").skip(1);
    let diagram = diagrams.nth(number).unwrap().split_once("```").unwrap().0;
    let names = |list: &str| Vec::from_iter(list.split(',').map(|name| name.trim().to_owned()));
    let lines = diagram.lines().map(|line| line.split_once('→').unwrap());
    lines
        .flat_map(|(users, used)| {
            names(users).into_iter().map(move |user| (user, BTreeSet::from_iter(names(used))))
        })
        .collect()
}

/// Holds the modules directly inside `parent` to a diagram.
fn assert_as_drawn(parent: &[&str], diagram: Graph<String>) {
    let part = |module: &Module| {
        module.get(parent.len()).filter(|_| module[..parent.len()] == *parent).cloned()
    };
    assert!(
        diagram.keys().all(|name| !reachable(&diagram, name).contains(name)),
        "the diagram has a circle"
    );
    let mut strays = BTreeSet::new();
    for (file, imported) in imports() {
        let Some(user) = part(&file) else { continue };
        let allowed = reachable(&diagram, &user);
        let used = imported
            .iter()
            .filter_map(part)
            .filter(|used| *used != user && !allowed.contains(used));
        strays.extend(used.map(|used| format!("{} uses {used}", file.join("::"))));
    }
    assert_eq!(strays, BTreeSet::new());
}

#[test]
fn the_modules_depend_on_each_other_as_drawn() {
    assert_as_drawn(&[], drawn(0));
}

#[test]
fn the_parts_of_the_campaign_depend_on_each_other_as_drawn() {
    assert_as_drawn(&["campaign"], drawn(1));
}

#[test]
fn the_campaign_the_questions_and_the_cluster_have_no_import_circle() {
    let imports = imports();
    let circling = imports.keys().filter(|file| {
        ["campaign", "cluster", "questions"].contains(&&file[0][..])
            && reachable(&imports, file).contains(*file)
    });
    assert_eq!(Vec::from_iter(circling), Vec::<&Module>::new());
}

#[test]
fn each_part_stays_ignorant_of_what_it_must_not_know() {
    const WRITES: [&str; 3] = [".add_claim(", ".add_segment(", ".add_batch("];
    for (module, code) in sources() {
        let path = module.join("::");
        let mut forbidden = match path.split("::").take(2).collect::<Vec<_>>()[..] {
            ["campaign", "certifier"] => vec!["gcd2::", "finite::"],
            ["campaign", "knowledge"] => vec!["Instant", "Duration", "thread", "rayon", "cost"],
            ["campaign", "frontier"] => {
                [&["Instant", "thread::", "rayon", "&mut Knowledge"][..], &WRITES].concat()
            }
            _ => vec![],
        };
        forbidden.retain(|word| code.contains(word));
        assert_eq!(forbidden, [""; 0], "{path}");
    }
}

#[test]
fn imports_are_found_in_every_form() {
    let code = "use super::{a::B, self};\nuse crate::c::D;\nlet e = super::super::f::g();";
    let found = paths(&vec!["m".into(), "n".into()], code);
    assert_eq!(
        Vec::from_iter(found.iter().map(|path| path.join("."))),
        ["c.D", "m.a.B", "m", "f.g"]
    );
}
