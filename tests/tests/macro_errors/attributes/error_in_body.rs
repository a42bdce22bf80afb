use metertree::{counted, metered, timed};

#[timed]
fn tail() -> u32 {
    "seven"
}

#[timed]
fn stray_semicolon() -> u32 {
    7;
}

#[counted]
fn early(flag: bool) -> u32 {
    if flag {
        return "seven";
    }
    7
}

struct Refusal;

#[metered]
async fn question_mark(text: &str) -> Result<u32, Refusal> {
    Ok(text.parse::<u32>()?)
}

#[metered]
async fn not_a_future() {
    7_u8.await;
}

macro_rules! opaque {
    () => {};
}

#[timed]
async fn nested() -> u32 {
    opaque!();
    "seven"
}

#[timed(labels(size = text.len()))]
async fn unfolded(text: String) -> Result<u8, ()> {
    if text.is_empty() {
        return "empty";
    }
    Ok(text)
}

#[timed]
fn wrong_lifetime<'a>(first: &'a str, second: &str) -> &'a str {
    println!("{first}");
    second
}

fn main() {}
