//! Keeps the manual true: its configuration loads, its code is compiled, and its links lead somewhere.

#![cfg(feature = "manual")]

use std::fs;
use std::path::{Path, PathBuf};

use metertree::alarm::Alarms;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let docs = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages
        .chain([root.join("README.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
}

fn prose_lines(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

#[test]
fn every_yaml_block_loads() {
    let folder = tempfile::tempdir().unwrap();
    let (config, rules) = (
        folder.path().join("metrics.yml"),
        folder.path().join("alarm-settings.yml"),
    );
    fs::write(rules, "rules: {}").unwrap();
    let mut loaded = 0;
    for (path, page) in pages() {
        for (_, yaml) in blocks(&page).filter(|(language, _)| *language == "yaml") {
            let result = if yaml.starts_with("# alarm-settings.yml") {
                Alarms::new().yaml(yaml).check()
            } else {
                assert!(
                    yaml.contains("metrics"),
                    "{}: nothing to load in\n{yaml}",
                    path.display()
                );
                fs::write(&config, yaml).unwrap();
                metertree::builder().file(&config).check()
            };
            assert_eq!(result, Ok(()), "{}:\n{yaml}", path.display());
            loaded += 1;
        }
    }
    assert!(loaded > 10);
}

#[test]
fn every_rust_block_is_a_doctest() {
    for (path, page) in pages() {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(
            include_str!("../src/manual.rs").contains(&format!("{name}\",")),
            "list {name} in src/manual.rs"
        );
        assert!(
            blocks(&page).all(|(language, _)| !language.contains("ignore")),
            "{name} ignores a block"
        );
    }
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let anchor_of = |heading: &str| -> String {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words
            .chars()
            .filter(|c| c.is_alphanumeric() || "-_".contains(*c))
            .collect()
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let links = prose_lines(&page)
            .flat_map(|line| line.split("](").skip(1))
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let has_heading = |text: String| {
                prose_lines(&text).any(|line| line.starts_with('#') && anchor_of(line) == anchor)
            };
            if !target.exists()
                || !(anchor.is_empty() || fs::read_to_string(&target).is_ok_and(has_heading))
            {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
