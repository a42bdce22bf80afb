//! Exists because Cargo allows the `links` key only beside a build script.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
