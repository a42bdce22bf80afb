//! Sends a fixed number of requests to the `service` example, and prints how many were answered.
//!
//! ```text
//! cargo run --release -p metertree-examples --features service --example load -- PORT [REQUESTS [CONNECTIONS]]
//! ```
//!
//! It only ever connects to 127.0.0.1.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

const USAGE: &str = "usage: load PORT [REQUESTS (1 to 100000000) [CONNECTIONS (1 to 256)]]";
const TIMEOUT: Duration = Duration::from_secs(10);

fn main() -> ExitCode {
    let Some((port, requests, connections)) = arguments() else {
        eprintln!("{USAGE}");
        return ExitCode::FAILURE;
    };

    let started = Instant::now();
    let clients: Vec<_> = (0..connections)
        .map(|first| thread::spawn(move || client(port, (first..requests).step_by(connections))))
        .collect();
    let (mut answered, mut not_ok) = (0, 0);
    for client in clients {
        match client.join().expect("a client does not panic") {
            Ok(tally) => (answered, not_ok) = (answered + tally.answered, not_ok + tally.not_ok),
            Err(error) => {
                eprintln!("load: 127.0.0.1:{port}: {error}");
                return ExitCode::FAILURE;
            }
        }
    }
    let seconds = started.elapsed().as_secs_f64();
    let per_second = answered as f64 / seconds;
    println!("requests={answered} not_ok={not_ok} seconds={seconds:.3} per_second={per_second:.0}");
    ExitCode::SUCCESS
}

fn arguments() -> Option<(u16, usize, usize)> {
    let mut arguments = std::env::args().skip(1);
    let port = arguments.next()?.parse().ok()?;
    let mut number = |default, max| match arguments.next() {
        Some(text) => text
            .parse()
            .ok()
            .filter(|number| (1..=max).contains(number)),
        None => Some(default),
    };
    let parsed = (port, number(100_000, 100_000_000)?, number(8, 256)?);
    arguments.next().is_none().then_some(parsed)
}

#[derive(Default)]
struct Tally {
    answered: u64,
    not_ok: u64,
}

/// Sends one request for each number, over one connection.
fn client(port: u16, numbers: impl Iterator<Item = usize>) -> io::Result<Tally> {
    let stream = TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), TIMEOUT)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    let mut replies = BufReader::new(&stream);

    let mut tally = Tally::default();
    for number in numbers {
        // The shop has items 0 to 99, so about one request in 100 asks for one that is missing.
        let item = number % 101;
        let line = if number % 10 == 0 {
            format!("POST /items/{item}/orders")
        } else {
            format!("GET /items/{item}")
        };
        (&stream).write_all(
            format!("{line} HTTP/1.1\r\nhost: shop\r\ncontent-length: 0\r\n\r\n").as_bytes(),
        )?;
        tally.not_ok += u64::from(!read_reply(&mut replies)?);
        tally.answered += 1;
    }
    Ok(tally)
}

/// Whether the status was 200.
fn read_reply(replies: &mut impl BufRead) -> io::Result<bool> {
    let mut head = String::new();
    let mut limited = replies.by_ref().take(8192);
    while !head.ends_with("\r\n\r\n") {
        if limited.read_line(&mut head)? == 0 {
            return Err(io::Error::other("the reply has no complete head"));
        }
    }
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let length = length.ok_or_else(|| io::Error::other("the reply has no content-length"))?;
    if io::copy(&mut replies.take(length), &mut io::sink())? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(head.starts_with("HTTP/1.1 200"))
}
