//! The `alarm` example, run as a user would.

use std::process::Command;

#[test]
fn each_slowdown_is_told_once_and_then_recovers() {
    let mut command = Command::new(env!("CARGO"));
    command.args(["run", "--quiet", "--package", "metertree-examples"]);
    let output = command
        .args(["--features", "alarm", "--example", "alarm"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    let messages: Vec<_> = printed
        .lines()
        .filter(|line| line.contains("content"))
        .collect();
    assert_eq!(printed.matches("&sign=").count(), 4, "{printed}");
    for (pair, word) in messages.chunks(2).zip(["Alarm: ", "Recovered: "]) {
        for subject in ["shop.checkout", "service shop"] {
            let is_told = |line: &&str| line.contains(word) && line.contains(subject);
            assert!(pair.iter().any(is_told), "{printed}");
        }
    }
    assert_eq!(messages.len(), 4);
}
