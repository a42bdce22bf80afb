//! A function and a service turn slow and then recover, in about nine seconds. A receiver on this
//! machine stands in for DingTalk and prints the signed messages that it gets.
//!
//! ```text
//! cargo run --example alarm --features alarm
//! ```

use std::error::Error;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use metertree::alarm::{self, Alarms};
use metertree::oal::{Call, Peer, Stock};
use metertree::{Registry, timed};

/// Periods count in buckets, which last half a second here and a minute by default.
const RULES: &str = r#"
rules:
  slow_function_rule:
    metrics-name: shop.checkout
    stat: p50
    op: ">"
    threshold: 50ms
    period: 3
    count: 2
    silence-period: 10
    message: "{name} takes over 50 ms"
  slow_service_rule:
    expression: sum(service_resp_time > 50ms) >= 2
    period: 3
    silence-period: 10
    message: "service {name} answers in over 50 ms"
hooks:
  dingtalk:
    default:
      is-default: true
      webhooks:
        - url: http://RECEIVER/robot/send?access_token=example
          secret: example
"#;

#[timed(name = "shop.checkout")]
fn checkout(work: Duration) {
    thread::sleep(work);
}

fn serve(phase: &str, seconds: u64, work: Duration) {
    println!("{phase}");
    let end = Instant::now() + Duration::from_secs(seconds);
    while Instant::now() < end {
        let start = Instant::now();
        checkout(work);
        Stock::global().dispatch(&Call::served(Peer::service("shop"), start.elapsed()));
    }
    println!("  {} firing", alarm::firing(Registry::global()).len());
}

fn main() -> Result<(), Box<dyn Error>> {
    let receiver = TcpListener::bind("127.0.0.1:0")?;
    let rules = RULES.replace("RECEIVER", &receiver.local_addr()?.to_string());
    thread::spawn(move || receiver.incoming().try_for_each(|stream| receive(stream?)));

    let alarms = Alarms::new().yaml(rules).bucket(Duration::from_millis(500));
    let reporting = metertree::builder()
        .set("metrics.reporters", "none")
        .alarms(alarms.log(false))
        .start()?;

    let (quick, slow) = (Duration::from_millis(5), Duration::from_millis(100));
    serve("Checkouts are quick.", 1, quick);
    serve("Checkouts turn slow.", 2, slow);
    serve("They stay slow, and repeats stay silent.", 2, slow);
    serve("They are quick again.", 4, quick);
    Ok(reporting.shutdown()?)
}

/// Prints one request, and answers as DingTalk does.
fn receive(mut stream: TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let (mut head, mut body) = (String::new(), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length =
        (head.lines()).find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    println!(
        "  > {}\n    {body}",
        head.lines().next().unwrap_or_default()
    );
    stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{\"errcode\":0}")
}
