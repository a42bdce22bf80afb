//! Runs a test in a process of its own, for what a process has only one of.

use std::process::{Command, Stdio};

/// The variable that tells the test that it is in that process.
pub const CHILD: &str = "METERTREE_TEST_CHILD";

/// A command that runs the test program again, under the emulator `METERTREE_TEST_RUNNER` if set.
pub fn this_program() -> Command {
    let program = std::env::current_exe().unwrap();
    let Some(runner) = std::env::var_os("METERTREE_TEST_RUNNER") else {
        return Command::new(program);
    };
    let mut command = Command::new(runner);
    command.arg(program);
    command
}

/// The first time round this gives a command that runs the calling test again. In that process it
/// runs `body` and gives nothing.
pub fn in_own_process(body: impl FnOnce()) -> Option<Command> {
    if std::env::var_os(CHILD).is_some() {
        body();
        return None;
    }
    let mut command = this_program();
    let test = std::thread::current();
    command.args([
        "--exact",
        test.name().unwrap(),
        "--nocapture",
        "--test-threads=2",
    ]);
    command.env(CHILD, "1").stdin(Stdio::null());
    Some(command)
}

/// The same for a test that only has to pass there.
pub fn alone(body: impl FnOnce()) {
    if let Some(mut test) = in_own_process(body) {
        let (out, err) = run(&mut test);
        assert!(out.contains("ok. 1 passed"), "{out}\n{err}");
    }
}

/// Runs a command that must succeed, and gives its standard output and standard error.
pub fn run(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{out}\n{err}");
    (out, err)
}

/// Runs `child` in a forked process, which then exits, and waits for it. An alarm ends one that hangs.
#[cfg(unix)]
#[allow(unsafe_code, reason = "`std` cannot fork")]
pub fn fork(child: impl FnOnce()) -> std::process::ExitStatus {
    use std::os::unix::process::ExitStatusExt;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    let mut status = 0;
    unsafe {
        let pid = libc::fork();
        if pid == 0 {
            libc::alarm(30);
            libc::exit(catch_unwind(AssertUnwindSafe(child)).is_err().into());
        }
        assert!(pid > 0 && libc::waitpid(pid, &mut status, 0) == pid);
    }
    ExitStatusExt::from_raw(status)
}

/// Lowers one of this process's limits, as `ulimit` does.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "`std` cannot set limits")]
pub fn limit(resource: impl Into<i64>, most: libc::rlim_t) {
    let limit = libc::rlimit {
        rlim_cur: most,
        rlim_max: most,
    };
    assert_eq!(unsafe { libc::setrlimit(resource.into() as _, &limit) }, 0);
}
