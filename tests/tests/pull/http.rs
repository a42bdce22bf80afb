//! Just enough of an HTTP client to send exactly what a test means.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        assert!(
            self.head.contains("content-type: application/json"),
            "{}",
            self.text()
        );
        serde_json::from_slice(&self.body).unwrap()
    }
}

pub struct Connection(pub BufReader<TcpStream>);

impl Connection {
    pub fn to(port: u16) -> Self {
        Self(BufReader::new(
            metertree_tests::peers::connect(port).unwrap(),
        ))
    }

    pub fn send(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn head(&mut self) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(
                self.0.read_line(&mut head).unwrap(),
                0,
                "closed after {head:?}"
            );
        }
        head.to_lowercase()
    }

    pub fn reply(&mut self) -> Reply {
        let head = self.head();
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        self.0.read_exact(&mut body).unwrap();
        let status = head[9..12].parse().unwrap();
        Reply { status, head, body }
    }

    /// Waits for the server to close it, and gives how many bytes came before that.
    pub fn bytes_until_closed(&mut self) -> usize {
        let mut rest = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut rest) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
        rest.len()
    }
}

/// `line` is a method and a path. A `Host` is added unless `headers` has one.
pub fn request(port: u16, line: &str, headers: &[&str], body: &str) -> Reply {
    let mut head = format!("{line} HTTP/1.1\r\nContent-Length: {}\r\n", body.len());
    if !headers.iter().any(|header| header.starts_with("Host:")) {
        head += &format!("Host: 127.0.0.1:{port}\r\n");
    }
    head.extend(headers.iter().flat_map(|header| [header, "\r\n"]));
    Connection::to(port).send(head + "\r\n" + body).reply()
}

pub fn get(port: u16, path: &str) -> Reply {
    request(port, &format!("GET {path}"), &[], "")
}
