//! Each misuse of a macro gives one message, at the right token, that names the fix.
//!
//! Every case also uses its item, which would add an error if the macro had dropped it.
//! `TRYBUILD=overwrite` updates the expected messages.

#[test]
fn misuse_is_explained() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/macro_errors/attributes/*.rs");
    cases.compile_fail("tests/macro_errors/derives/*.rs");
}
