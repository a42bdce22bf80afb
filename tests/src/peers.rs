//! Runs the real servers and clients that `.ci/peers` installs. Every failure is a panic.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

/// How long anything may take. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// The folder that `.ci/peers` installs into.
pub fn folder() -> PathBuf {
    let folder = env::var_os("METERTREE_PEERS");
    folder.expect("run this test through .ci/peers").into()
}

/// A command for one of the programs that `.ci/peers` installs.
///
/// Its environment is nearly empty, so that no proxy or vendor setting sends it off this machine.
pub fn program(name: &str) -> Command {
    let path = folder().join("bin").join(name);
    assert!(path.exists(), ".ci/peers has not installed {name}");
    let mut command = Command::new(path);
    command.env_clear().env("LANG", "C.UTF-8");
    command.envs(env::vars_os().filter(|(key, _)| key == "PATH" || key == "HOME"));
    command
}

/// Runs `command` to its end with `input` as its standard input.
pub fn run(command: &mut Command, input: &[u8]) -> Output {
    let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    command.stdin(stdin);
    command.stdout(stdout.try_clone().unwrap());
    command.stderr(stderr.try_clone().unwrap());
    let mut process = Process(command.spawn().unwrap());
    let status = wait_for(&format!("{command:?} to end"), || {
        process.0.try_wait().unwrap()
    });
    let [stdout, stderr] = [stdout, stderr].map(|mut file| {
        let mut bytes = Vec::new();
        file.rewind().unwrap();
        file.read_to_end(&mut bytes).unwrap();
        bytes
    });
    Output {
        status,
        stdout,
        stderr,
    }
}

/// What a command that must succeed prints.
pub fn stdout_of(command: &mut Command, input: &[u8]) -> String {
    let output = run(command, input);
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
    assert!(output.status.success(), "{command:?}:\n{stdout}\n{stderr}");
    stdout.into_owned()
}

/// A loopback port that is free for both TCP and UDP.
///
/// It lies below the range that the system hands out, so it stays free while its peer restarts.
pub fn free_port() -> u16 {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let is_free = |port: &u16| {
        GIVEN.lock().unwrap().insert(*port)
            && TcpListener::bind(loopback(*port)).is_ok()
            && UdpSocket::bind(loopback(*port)).is_ok()
    };
    let mut candidates = (0..1000).map(|_| fastrand::u16(12_000..32_000));
    candidates.find(is_free).expect("no free port")
}

fn loopback(port: u16) -> SocketAddr {
    ([127, 0, 0, 1], port).into()
}

/// Polls until `attempt` gives something. `what` completes "gave up waiting for".
#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

/// A connection with timeouts to a loopback port, if something listens there.
pub fn connect(port: u16) -> Option<TcpStream> {
    let stream = TcpStream::connect_timeout(&loopback(port), PATIENCE).ok()?;
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    stream.set_write_timeout(Some(PATIENCE)).ok()?;
    Some(stream)
}

/// The body of a successful GET from a loopback port. `query` is percent-encoded here.
pub fn get(port: u16, path: &str, query: &[(&str, &str)]) -> Option<String> {
    let mut target = path.to_owned();
    for (index, (key, value)) in query.iter().enumerate() {
        let value: String = value.bytes().map(|byte| format!("%{byte:02X}")).collect();
        target += &format!("{}{key}={value}", if index == 0 { '?' } else { '&' });
    }
    let mut stream = connect(port)?;
    // With HTTP/1.0 the reply is not chunked, and ends with the connection.
    let request = format!("GET {target} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\n\r\n");
    stream.write_all(request.as_bytes()).ok()?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).ok()?;
    let (head, body) = reply.split_once("\r\n\r\n")?;
    let status = head.split(' ').nth(1)?;
    status.starts_with('2').then(|| body.to_owned())
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A server that runs in a temporary folder of its own until it is dropped.
///
/// If the test fails, the server's output is printed.
pub struct Peer {
    process: Option<Process>,
    command: Command,
    is_ready: Box<dyn Fn() -> bool + Send>,
    folder: TempDir,
}

impl Peer {
    /// Writes `files` (name and content) into the folder, starts `command` there, and waits until
    /// `is_ready`.
    pub fn start(
        mut command: Command,
        files: &[(&str, &str)],
        is_ready: impl Fn() -> bool + Send + 'static,
    ) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, content) in files {
            fs::write(folder.path().join(name), content).unwrap();
        }
        let log = File::create(folder.path().join("peer.log")).unwrap();
        command.current_dir(&folder).stdin(Stdio::null());
        command.stdout(log.try_clone().unwrap()).stderr(log);
        let mut peer = Self {
            process: None,
            command,
            is_ready: Box::new(is_ready),
            folder,
        };
        peer.restart();
        peer
    }

    /// Kills the server, as a crash would. Its folder stays.
    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Stops the server if it runs, starts it again and waits until it is ready.
    pub fn restart(&mut self) {
        self.stop();
        let process = self.process.insert(Process(self.command.spawn().unwrap()));
        wait_for(&format!("{:?} to be ready", self.command), || {
            let status = process.0.try_wait().unwrap();
            assert_eq!(status, None, "{:?} has ended", self.command);
            (self.is_ready)().then_some(())
        });
    }

    /// The server's working directory.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// All that the server has printed.
    pub fn log(&self) -> String {
        let bytes = fs::read(self.folder().join("peer.log")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("output of {:?}:\n{}", self.command, self.log());
        }
    }
}
