//! Jolokia requests, sent to an admin server of this process on loopback. An input that starts
//! with `/` is the path of a GET, and any other the body of a POST.

#![no_main]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{LazyLock, Mutex};

use metertree::ReporterConfig;
use metertree::admin::{ManagedObject, Operation};
use metertree_fuzz::registry;

const TOKEN: &str = "open-sesame";

static SERVER: LazyLock<SocketAddr> = LazyLock::new(|| {
    let (_, registry) = registry();
    let echo = Operation::new("echo", "", |arguments| arguments.get::<String>("text"));
    let object = ManagedObject::new("app:type=Counter,name=a")
        .writable("Limit", "", || 1_i64, |_: i64| Ok(()))
        .operation(echo.parameter::<String>("text"));
    let admin = (ReporterConfig::new("admin", "admin").set("port", 0)).set("token", TOKEN);
    let builder = metertree::builder().registry(registry.clone());
    std::mem::forget((
        object.register(&registry),
        builder.reporter(admin).manual().unwrap(),
    ));
    registry.local_addr("admin").unwrap()
});
static CONNECTION: Mutex<Option<BufReader<TcpStream>>> = Mutex::new(None);

fn request(input: &[u8]) -> Vec<u8> {
    let (line, body) = match input.starts_with(b"/") {
        true => {
            let spell = |byte: &u8| match byte.is_ascii_graphic() {
                true => char::from(*byte).to_string(),
                false => format!("%{byte:02X}"),
            };
            let path: String = input.iter().map(spell).collect();
            (format!("GET /jolokia{path}"), &[][..])
        }
        false => ("POST /jolokia".to_owned(), input),
    };
    let head = format!(
        "{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut kept = CONNECTION.lock().unwrap();
    let connect = || BufReader::new(TcpStream::connect(*SERVER).unwrap());
    let mut connection = kept.take().unwrap_or_else(connect);
    connection.get_mut().write_all(&request(input)).unwrap();

    let lines = connection
        .by_ref()
        .lines()
        .map(|line| line.unwrap().to_lowercase());
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("content-length: ").unwrap().parse().unwrap()];
    connection.read_exact(&mut body).unwrap();
    if header("content-type: ").is_some_and(|kind| kind.contains("json")) {
        // Unlike a `Value`, this has no limit on nesting, which a reply that echoes may exceed.
        serde_json::from_slice::<&serde_json::value::RawValue>(&body).unwrap();
    }
    *kept = (header("connection: ") != Some("close")).then_some(connection);
});
