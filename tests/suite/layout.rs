//! Each folder of `src` uses only those above it.

use crate::bench::in_repository;
use regex_lite::Regex;
use std::collections::HashMap;
use walkdir::WalkDir;

const ORDER: &str = "text error children memory_cap ir syntax target options eval lang rules cost extract lower \
                     pipeline replay optimise passes native prove check search explain lib cli main";

/// Each file's folder, and its code without comments and tests.
fn sources() -> Vec<(String, String)> {
    let (root, mut found) = (in_repository("src"), vec![]);
    for path in WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        let parts = path.strip_prefix(&root).unwrap().with_extension("");
        if path.extension().is_some_and(|end| end == "rs") && parts.iter().all(|it| it != "tests") {
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
            found.push((parts.iter().next().unwrap().to_string_lossy().into(), code.join("\n")));
        }
    }
    found
}

fn captures<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|it| it.get(1).unwrap().as_str()).collect()
}

#[test]
fn no_folder_uses_one_below_it() {
    let sources = sources();
    let place = |folder: &str| ORDER.split_whitespace().position(|other| other == folder);
    // A name at the crate's root, and a method that a folder gives `Module`, belong to that folder.
    let (mut homes, mut methods) = (HashMap::new(), vec![]);
    for (folder, code) in &sources {
        for export in captures(r"(?m)^pub use ([^;]*);", code).iter().filter(|_| folder == "lib") {
            let path = captures(r"(\w+)", export);
            homes.extend(path.iter().filter(|it| place(it).is_none()).map(|&it| (it, path[0])));
        }
        for block in captures(r"(?ms)^impl Module \{(.*?)^\}", code) {
            let names = captures(r"pub(?:\(crate\))? fn (\w+)\(&", block);
            methods.extend(names.into_iter().map(|name| (name, folder.as_str())));
        }
    }
    let definitions = |name: &str| {
        sources.iter().map(|(_, code)| code.matches(&format!("fn {name}(")).count()).sum::<usize>()
    };
    methods.retain(|(name, _)| definitions(name) == 1);
    assert!(homes["Options"] == "options" && methods.contains(&("run_passes", "passes")));
    methods.push(("optimise", "optimise"));
    for (folder, code) in &sources {
        let own = place(folder).unwrap_or_else(|| panic!("`{folder}` has no place in the order"));
        let paths = captures(r"\bcrate::(\w+|\{[^;]*)", code);
        let names = paths.into_iter().flat_map(|path| captures(r"(?:^|[{,])\s*(\w+)", path));
        let named = names.map(|name| (name, homes.get(name).copied().unwrap_or(name)));
        let called = methods.iter().filter(|(name, _)| code.contains(&format!(".{name}(")));
        for (name, home) in named.chain(called.copied()) {
            assert!(place(home).is_none_or(|it| it <= own), "{folder} uses `{name}` of {home}");
        }
        assert!(folder != "cli" || !code.contains("testing::"), "the command uses the public API");
    }
}
